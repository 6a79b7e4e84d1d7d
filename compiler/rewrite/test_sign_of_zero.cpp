// x == 0 && (Bitcast(x, int32) & the sign bit) < 0  →  x == 0 && 1 / x < 0
//
// That is how Keras finds -0 before its argmax. A Bitcast is not elementwise, and would cut the
// chain, so that a large image is stored twice.

#include <limits>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

using enum Function;

bool is_against(Expr value, Function function, double number) {
  return value.is(function) && value.operand(1).scalar() == number;
}

bool is_sign_bit_of(Expr value, Expr x) {
  if (!is_against(value, Less, 0)) return false;
  Expr bits = value.operand(0);
  if (is_against(bits, BitAnd, std::numeric_limits<std::int32_t>::min())) bits = bits.operand(0);
  return bits.dtype() == DType::I32 && bits.as<Bitcast>() != nullptr && bits.operand(0) == x;
}

}  // namespace

std::optional<Expr> test_sign_of_zero(Expr value) {
  if (!value.is(And)) return std::nullopt;
  for (Int side = 0; side < 2; ++side) {
    const Expr is_zero = value.operand(side);
    if (!is_against(is_zero, Equal, 0)) continue;
    const Expr x = is_zero.operand(0);
    if (x.dtype() == DType::F32 && is_sign_bit_of(value.operand(1 - side), x))
      return both(is_zero, less(apply(Reciprocal, {x}), 0));
  }
  return std::nullopt;
}

}  // namespace tfc
