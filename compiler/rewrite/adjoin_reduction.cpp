// A Reshape leaves its place between a large product and the reduction of its rows, so that the two
// can be one step. If it only adds or drops dimensions of extent 1:
//
//   Reduce(Reshape(f(product)))  →  Reshape(Reduce'(f(product)))
//
// If it splits the rows of a matrix:
//
//   Reduce(Reshape(f(MatMul(x, w))))  →  Reduce(f(MatMul(Reshape(x), w)))
//
// f is elementwise, with a constant for each column or for all. Nothing else reads the values on
// the way.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

constexpr Int kMostOpsBetween = 16;

bool is_per_column(Expr value) {
  return value.is_constant() && value.count() == value.shape().back();
}

/// The one operand of an elementwise op that is no constant for each column.
std::optional<Expr> chained_operand(Expr value) {
  if (value.as<Elementwise>() == nullptr) return std::nullopt;
  Exprs operands = value.operands();
  std::erase_if(operands, is_per_column);
  return operands.size() == 1 && operands[0].shape() == value.shape() ? std::optional(operands[0])
                                                                      : std::nullopt;
}

/// The product with constant weights that `value` is f of.
std::optional<Expr> product_beneath(Expr value) {
  for (Int steps = 0; steps < kMostOpsBetween && value.has_one_reader(); ++steps) {
    if (value.as<MatMul>() != nullptr || value.as<Convolution>() != nullptr)
      return value.operand(1).is_constant() ? std::optional(value) : std::nullopt;
    const std::optional<Expr> operand = chained_operand(value);
    if (!operand) break;
    value = *operand;
  }
  return std::nullopt;
}

Ints long_dims_of(Expr value) {
  Ints dims = iota(value.rank());
  std::erase_if(dims, [&](Int dim) { return value.shape()[dim].is(1); });
  return dims;
}

/// The dimensions of `source` that are `axes` of `view`, if the two differ only in extents of 1.
std::optional<Ints> axes_before(Expr view, Expr source, const Ints& axes) {
  const Ints from = long_dims_of(source);
  const Ints to = long_dims_of(view);
  if (from.size() != to.size()) return std::nullopt;
  Ints moved;
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (source.shape()[from[i]] != view.shape()[to[i]]) return std::nullopt;
    if (std::ranges::contains(axes, to[i])) moved.push_back(from[i]);
  }
  return moved.empty() ? std::nullopt : std::optional(moved);
}

/// f(MatMul) again, with the rows of `shape`.
Expr with_rows_of(Expr value, Dims shape) {
  Exprs operands = value.operands();
  for (Expr& operand : operands) {
    if (operand.is_constant() && (value.as<MatMul>() == nullptr || operand == value.operand(1))) {
      operand = with_rank(operand, std::ssize(shape));
    } else if (value.as<MatMul>() == nullptr) {
      operand = with_rows_of(operand, shape);
    } else {
      shape.back() = operand.shape().back();
      operand = reshape(operand, shape);
    }
  }
  return make(value.producer()->op, operands);
}

}  // namespace

std::optional<Expr> adjoin_reduction(Expr value) {
  // A smaller product stays in any L2.
  constexpr Int kFewElements = Int{1} << 16;
  const auto* op = value.as<Reduce>();
  if (op == nullptr || value.dtype() != DType::F32) return std::nullopt;
  const Expr view = value.operand(0);
  if (view.as<Reshape>() == nullptr || !view.has_one_reader() ||
      is_fixed_within(view.count(), kFewElements) ||
      std::ranges::contains(op->axes, view.rank() - 1))
    return std::nullopt;
  const Expr source = view.operand(0);
  const std::optional<Expr> product = product_beneath(source);
  if (!product || source.count() != view.count() || source.shape().back() != view.shape().back())
    return std::nullopt;
  if (const std::optional<Ints> axes = axes_before(view, source, op->axes)) {
    Reduce moved = *op;
    moved.axes = *axes;
    return reshape(make(moved, {source}), value.shape());
  }
  if (product->as<MatMul>() == nullptr || source.rank() != 2) return std::nullopt;
  return make(*op, {with_rows_of(source, view.shape())});
}

}  // namespace tfc
