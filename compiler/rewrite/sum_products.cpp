// MatMul(x, Transpose(y))  →  ReduceSum(x * y) along the depth
//
// x has one row and y is computed, as a decoder's query and its keys are. A product would first
// have to pack all of y.

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

/// Whether it is a view whose columns lie along the last dimension of what it views.
bool has_dense_columns(Expr matrix) {
  const auto* op = matrix.as<Transpose>();
  return op != nullptr && op->order.end()[-2] == matrix.rank() - 1;
}

}  // namespace

std::optional<Expr> sum_products(Expr value) {
  constexpr Int kLeastDepth = 16;
  if (value.as<MatMul>() == nullptr || value.dtype() != DType::F32) return std::nullopt;
  const Exprs operands = value.operands();
  const Expr row = operands[0];
  const Expr matrix = operands[1];
  if (row.shape().end()[-2] != 1 || row.shape().back() < kLeastDepth || matrix.is_constant() ||
      !has_dense_columns(matrix))
    return std::nullopt;
  const Int last = matrix.rank() - 1;
  Ints order = iota(matrix.rank());
  std::swap(order[last - 1], order[last]);
  return reshape(reduce(transpose(matrix, order) * row, Reduction::Sum, {last}), value.shape());
}

}  // namespace tfc
