// Makes an op anew, which folds constants, finds an equal node and merges views that other rewrites
// have brought together. It also replaces ops by cheaper ones:
//
//   Pow(x, 1), Pow(x, 2), Pow(x, 3)     →  x, Square(x), Square(x) * x
//   x * 1, x / 1, Select(true, x, y)    →  x, as in dropout that keeps everything
//   And(true, x), And(false, x)         →  x, false, as in the guard of a nested branch
//   Maximum(x, 0), Minimum(Relu(x), 6)  →  Relu(x), Relu6(x)
//   an average pool of the whole image  →  a mean

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

/// The other operand, if one is the scalar `number`.
std::optional<Expr> beside(Expr value, double number) {
  if (value.operand(1).scalar() == number) return value.operand(0);
  if (value.operand(0).scalar() == number) return value.operand(1);
  return std::nullopt;
}

std::optional<double> uniform_value(Expr x) { return x.uniform().and_then(&Expr::scalar); }

/// The operand that the op passes on unchanged, though it may broadcast it.
std::optional<Expr> passed_on(Expr value) {
  using enum Function;
  if ((value.is(Mul) || value.is(Div)) && uniform_value(value.operand(1)) == 1)
    return value.operand(0);
  if (value.is(Mul) && uniform_value(value.operand(0)) == 1) return value.operand(1);
  for (Int side = 0; side < 2 && value.is(And); ++side) {
    if (const std::optional<double> holds = uniform_value(value.operand(side)))
      return value.operand(*holds != 0 ? 1 - side : side);
  }
  if (!value.is(Select)) return std::nullopt;
  return uniform_value(value.operand(0)).transform([&](double holds) {
    return value.operand(holds != 0 ? 1 : 2);
  });
}

std::optional<Expr> cheaper_function(Expr value) {
  using enum Function;
  if (const auto x = passed_on(value); x && x->shape() == value.shape()) return x;
  if (value.is(Pow)) {
    const Expr x = value.operand(0);
    const std::optional<double> exponent = value.operand(1).scalar();
    if (exponent == 1) return x;
    if (exponent == 2) return apply(Square, {x});
    if (exponent == 3) return apply(Square, {x}) * x;
  }
  if (const auto x = value.is(Maximum) ? beside(value, 0) : std::nullopt) return apply(Relu, {*x});
  if (const auto x = value.is(Minimum) ? beside(value, 6) : std::nullopt; x && x->is(Relu))
    return apply(Relu6, x->operands());
  return std::nullopt;
}

bool averages_whole_image(const Pool* pool) {
  return pool != nullptr && pool->kind == PoolKind::Average && pool->sums == Sums::Alike &&
         std::ranges::all_of(pool->window, [](const SymbolicWindowAxis& axis) {
           return !axis.varies() && axis.output().is(1) &&
                  axis.input.is(axis.fixed().taps(0).size());
         });
}

}  // namespace

std::optional<Expr> simplify(Expr value) {
  if (const std::optional<Expr> cheaper = cheaper_function(value)) return cheaper;
  if (const auto* op = value.as<Reshape>()) return reshape_unchecked(value.operand(0), op->shape);
  if (const auto* op = value.as<Transpose>()) return transpose(value.operand(0), op->order);
  if (averages_whole_image(value.as<Pool>())) {
    Ints spatial = iota(value.rank() - 1);
    std::erase(spatial, 0);
    return reduce(value.operand(0), Reduction::Mean, spatial);
  }
  // With NaN in an attribute an op equals none, and would be made anew for ever.
  const Op op = value.producer()->op;
  if (op != value.producer()->op) return std::nullopt;
  return make(op, value.operands());
}

}  // namespace tfc
