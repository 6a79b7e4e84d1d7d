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

struct MatMulKind {
  bool is_batched = false;
  bool is_fused = false;
  /// Whether the product is in float32, whatever its operands are. Else `Tout` may give its dtype.
  bool is_float32 = false;
};

Exprs lower_matmul(NodeContext& node, MatMulKind kind) {
  const bool is_batched = kind.is_batched;
  const Int rank = std::max(node.input(0).rank(), node.input(1).rank());
  for (const Int index : {0, 1}) {
    const Int own_rank = node.input(index).rank();
    require(is_batched ? own_rank >= 2 : own_rank == 2, "input {} is not a matrix", index);
  }
  const auto operand = [&](Int index, std::string_view flag) {
    const Expr given = node.input(index);
    const DType dtype = kind.is_float32 ? DType::F32 : node.dtype("Tout", given.dtype());
    const Expr x = with_rank(convert(given, dtype), rank);
    if (!node.flag(flag)) return x;
    return swapped(is_batched ? conjugate(x) : x, -2, -1);
  };
  const Expr result = multiply_matrices(operand(0, is_batched ? "adj_x" : "transpose_a"),
                                        operand(1, is_batched ? "adj_y" : "transpose_b"));
  return {kind.is_fused ? apply_fused_ops(node, result) : result};
}

Exprs lower_einsum(NodeContext& node) {
  return {einsum(node.string("equation"), [&](Int index) { return node.input(index); })};
}

}  // namespace

OpFamily matrix_ops() {
  std::vector<OpRow> rows = {
      {{"MatMul"}, with(lower_matmul, MatMulKind{}), {.ignored = "grad_a grad_b"}},
      {{"SparseMatMul"},
       with(lower_matmul, MatMulKind{.is_float32 = true}),
       {.ignored = "Ta Tb a_is_sparse b_is_sparse"}},
      {{"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"},
       with(lower_matmul, MatMulKind{.is_batched = true}),
       {.ignored = "Ta Tb grad_x grad_y"}},
      {{"_FusedMatMul"},
       with(lower_matmul, MatMulKind{.is_fused = true}),
       {.ignored = kFusedAttributes}},
      {{"_FusedBatchMatMul", "_FusedBatchMatMulV2", "_MklFusedBatchMatMulV2"},
       with(lower_matmul, MatMulKind{.is_batched = true, .is_fused = true}),
       {.ignored = kFusedAttributes}},
      {{"Einsum"}, lower_einsum, {.ignored = "N", .note = "no index twice in the result"}},
  };
  return {.title = "Matrix products",
          .rows = all_following_sizes(std::move(rows)),
          .input_dtypes = "T ..."};
}

}  // namespace tfc::tf
