#include "compiler/rewrite/views.hpp"

#include <algorithm>

#include "schema/layout.hpp"

namespace tfc {
namespace {

SymbolicLayout layout_as_a_view(Expr value) {
  if (const auto* op = value.as<Transpose>())
    return transposed_layout(layout_as_a_view(value.operand(0)), op->order);
  const std::optional<SymbolicLayout> reshaped =
      value.as<Reshape>() == nullptr ? std::nullopt
                                     : reshaped_layout(layout_as_a_view(value.operand(0)),
                                                       value.operand(0).shape(), value.shape());
  return reshaped.value_or(plain_layout(value.shape()));
}

}  // namespace

std::optional<Expr> broadcasting_alike(Expr operand, const Dims& from, const Dims& to) {
  const std::optional<SymbolicLayout> layout =
      reshaped_layout(plain_layout(operand.shape()), from, to);
  if (!layout) return std::nullopt;
  Dims shape = to;
  for (std::size_t dim = 0; dim < to.size(); ++dim)
    shape[dim] = layout->strides[dim].is(0) ? 1 : to[dim];
  return product(shape) == operand.count() ? std::optional(reshape(operand, shape)) : std::nullopt;
}

bool keeps_order(Expr value) {
  const auto* op = value.as<Transpose>();
  if (op == nullptr) return value.as<Reshape>() != nullptr;
  Ints moved = op->order;
  std::erase_if(moved, [&](Int dim) { return value.operand(0).shape()[dim].is(1); });
  return std::ranges::is_sorted(moved);
}

bool has_adjacent_columns(Expr value) { return layout_as_a_view(value).strides.back().is(1); }

Expr matrix_transpose(Expr x) {
  Ints order = iota(x.rank());
  std::swap(order.end()[-2], order.back());
  return transpose(x, order);
}

}  // namespace tfc
