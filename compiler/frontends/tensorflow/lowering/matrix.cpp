// Matrix products.

#include <algorithm>
#include <cctype>

#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/einsum.hpp"
#include "compiler/frontends/tensorflow/lowering/fused_ops.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// Two ops multiply in a dtype that their operands need not have.
Expr cast_for_product(NodeContext& node, Expr x) {
  return convert(x, node.op() == "SparseMatMul" ? DType::F32 : node.dtype("Tout", x.dtype()));
}

Exprs lower_matmul(NodeContext& node) {
  node.ignore({"grad_a", "grad_b", "grad_x", "grad_y", "a_is_sparse", "b_is_sparse"});
  const bool is_batched = node.op().contains("Batch");
  const Int rank = std::max(node.input(0).rank(), node.input(1).rank());
  const auto operand = [&](Int index, std::string_view flag) {
    require(node.input(index).rank() >= 2 && (is_batched || rank == 2), "input {} is not a matrix",
            index);
    const Expr x = with_rank(cast_for_product(node, node.input(index)), rank);
    if (!node.flag(flag)) return x;
    return swapped(is_batched ? conjugate(x) : x, -2, -1);
  };
  const Expr result = multiply_matrices(operand(0, is_batched ? "adj_x" : "transpose_a"),
                                        operand(1, is_batched ? "adj_y" : "transpose_b"));
  return {node.op().contains("Fused") ? apply_fused_ops(node, result) : result};
}

Exprs lower_einsum(NodeContext& node) {
  return {einsum(node.string("equation"), [&](Int index) { return node.input(index); })};
}

}  // namespace

OpFamily matrix_ops() {
  return {
      "Matrix products",
      all_following_sizes({
          {{"MatMul", "SparseMatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3",
            "_FusedMatMul", "_FusedBatchMatMul", "_FusedBatchMatMulV2", "_MklFusedBatchMatMulV2"},
           lower_matmul},
          {{"Einsum"}, lower_einsum, "no index twice in the result"},
      })};
}

}  // namespace tfc::tf
