// MatMul(x, y)  →  ReduceSum(x * Transpose(y)) along the depth, whose vectors run along it
//
// Either y is a constant of very few columns, which would leave a product's vectors idle. Or x has
// one row and y is computed, as a decoder's query and its keys are, and a product would first have
// to pack all of y.

#include "compiler/rewrite/rules.hpp"
#include "compiler/rewrite/views.hpp"

namespace tfc {
namespace {

constexpr Int kLeastDepth = 16;
constexpr Int kMostColumns = 4;
constexpr Int kLeastDepthOfOneColumn = 64;

/// Whether `matrix` is a view whose columns lie along the last dimension of what it views.
bool has_dense_columns(Expr matrix) {
  const auto* op = matrix.as<Transpose>();
  return op != nullptr && op->order.end()[-2] == matrix.rank() - 1;
}

Expr with_unit_dim(Expr x, Int dim) {
  Dims shape = x.shape();
  shape.insert(shape.begin() + dim, 1);
  return reshape(x, shape);
}

}  // namespace

std::optional<Expr> sum_products(Expr value) {
  if (value.as<MatMul>() == nullptr || value.dtype() != DType::F32) return std::nullopt;
  const Expr x = value.operand(0);
  const Expr y = value.operand(1);
  const Int last = y.rank() - 1;
  const Dim depth = x.shape()[last];
  const Dim columns = y.shape()[last];
  const bool has_one_row = x.shape()[last - 1].is(1);
  const bool suits =
      y.is_constant()
          ? is_at_most(columns, kMostColumns) &&
                is_at_most(columns * columns * kLeastDepthOfOneColumn, depth)
          : has_one_row && !is_fixed_within(depth, kLeastDepth - 1) && has_dense_columns(y);
  if (!suits || value.is_empty()) return std::nullopt;
  const Expr turned = matrix_transpose(y);
  const Expr terms = has_one_row || columns.is(1)
                         ? turned * x
                         : with_unit_dim(x, last) * with_unit_dim(turned, last - 1);
  return reshape(reduce(terms, Reduction::Sum, {terms.rank() - 1}), value.shape());
}

}  // namespace tfc
