// With x₁ and x₂ the halves of x along its last dimension, and likewise for c and s:
//
//   x * c + Concat(-x₂, x₁) * s  →  x₁ * [c₁, s₂] + x₂ * [-s₁, c₂]
//
// These are rotary positions. Each half of x is broadcast to both halves of the result, so one step
// does it all and nothing is copied. The two tables are made once for all layers.

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

Expr half_of(Expr x, Int number) {
  const Dim width = x.shape().back() / 2;
  return slice_along(x, x.rank() - 1, width * number, width);
}

/// The x of which `value` is Concat(-x₂, x₁).
std::optional<Expr> turned_operand(Expr value) {
  const auto* op = value.as<Concat>();
  if (op == nullptr || op->axis != value.rank() - 1 || value.operands().size() != 2 ||
      !value.operand(0).is(Function::Neg) || value.operand(1).as<Slice>() == nullptr)
    return std::nullopt;
  const Expr x = value.operand(1).operand(0);
  const bool is_turned = x.shape() == value.shape() && !x.shape().back().varies() &&
                         half_of(x, 0) == value.operand(1) &&
                         half_of(x, 1) == value.operand(0).operand(0);
  return is_turned ? std::optional(x) : std::nullopt;
}

/// Splits the last dimension into `parts` rows.
Expr in_parts(Expr x, Int parts) {
  Dims shape = x.shape();
  shape.back() = shape.back() / parts;
  shape.insert(shape.end() - 1, parts);
  return reshape(x, shape);
}

std::optional<Expr> rotation(Expr straight, Expr turned) {
  for (const Int side : {0, 1}) {
    const std::optional<Expr> x = turned_operand(turned.operand(side));
    if (!x || !std::ranges::contains(straight.operands(), *x)) continue;
    const Expr cosines = straight.operand(straight.operand(0) == *x ? 1 : 0);
    const Expr sines = turned.operand(1 - side);
    if (cosines.shape() != sines.shape() || sines.shape().back() != x->shape().back() ||
        x->rank() == kMaxRank)
      continue;
    const Int last = x->rank() - 1;
    const Expr first = concat({half_of(cosines, 0), half_of(sines, 1)}, last);
    const Expr second = concat({-half_of(sines, 0), half_of(cosines, 1)}, last);
    return in_parts(half_of(*x, 0), 1) * in_parts(first, 2) +
           in_parts(half_of(*x, 1), 1) * in_parts(second, 2);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Expr> shorten_rotation(Expr value) {
  const auto is_term = [](Expr term) { return term.is(Function::Mul) && term.has_one_reader(); };
  if (!value.is(Function::Add) || !is_float(value.dtype()) ||
      !std::ranges::all_of(value.operands(), is_term))
    return std::nullopt;
  return rotation(value.operand(0), value.operand(1))
      .or_else([&] { return rotation(value.operand(1), value.operand(0)); })
      .transform([&](Expr halves) { return reshape(halves, value.shape()); });
}

}  // namespace tfc
