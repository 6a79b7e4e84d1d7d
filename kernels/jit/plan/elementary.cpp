#include "kernels/jit/plan/elementary.hpp"

#include <limits>
#include <numbers>

#include "kernels/jit/plan/lane_arithmetic.hpp"
#include "schema/ops.hpp"

namespace tfc::jit {
namespace {

// NOLINTBEGIN(modernize-use-std-numbers): parts of constants, and fitted coefficients
constexpr float kLargest = std::numeric_limits<float>::max();
/// ln 2 in two parts. The first is short, so that its product with an exponent is exact.
constexpr float kLn2High = 0.693145751953125F;
constexpr float kLn2Low = 1.42860682e-6F;
constexpr float kPi = std::numbers::pi_v<float>;

/// `value`, but the portable kernel's own in the lanes where the formula `fails`.
LaneValue with_fallback(LaneValue fails, LaneValue value, Function function, LaneValue x,
                        LaneValue y) {
  return compute(Opcode::kFallBack, {fails, value, x, y}, std::to_underlying(function));
}

/// x = 2^exponent * mantissa, with the mantissa between √½ and √2.
struct Split {
  LaneValue exponent;
  LaneValue mantissa;

  static Split of(LaneValue x) {
    constexpr std::uint32_t kRootOfHalf = 0x3F3504F3;
    const LaneValue above = compute(Opcode::kSubIntegers, {x, bits(kRootOfHalf)});
    const LaneValue exponent = compute(Opcode::kShiftRightSigned, {above}, kMantissaBits);
    return {.exponent = compute(Opcode::kIntegerToFloat, {exponent}),
            .mantissa = compute(Opcode::kAddIntegers, {above & bits(0x7FFFFF), bits(kRootOfHalf)})};
  }
};

/// ln m = 2 atanh(s) = 2s + s * this, where s = (m - 1) / (m + 1).
LaneValue atanh_tail(LaneValue s) {
  const LaneValue square = s * s;
  return square * polynomial(square, {2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3});
}

/// A sum of two floats, which has twice the digits.
struct Wide {
  LaneValue high;
  LaneValue low;

  /// The exact sum, provided that `larger` has the greater magnitude or is zero.
  static Wide sum(LaneValue larger, LaneValue smaller) {
    const LaneValue high = larger + smaller;
    return {.high = high, .low = (larger - high) + smaller};
  }
};

Wide wide_log(LaneValue x) {
  const auto [exponent, mantissa] = Split::of(x);
  const LaneValue numerator = mantissa - 1;
  const LaneValue denominator = mantissa + 1;
  const LaneValue reciprocal = 1 / denominator;
  const LaneValue s = numerator * reciprocal;
  // numerator - s * (numerator + 2), of which nothing is rounded away.
  const LaneValue residue = fma(negative(s), numerator, numerator - (s + s));
  const LaneValue rest =
      fma(s, atanh_tail(s), fma(residue + residue, reciprocal, exponent * kLn2Low));
  const Wide main = Wide::sum(exponent * kLn2High, s + s);
  return Wide::sum(main.high, main.low + rest);
}

/// For an exponent within ±87.
LaneValue exp_of_wide(const Wide& exponent) {
  const LaneValue biased =
      fma(exponent.high, std::numbers::log2e_v<float>, kRoundingAddend + kExponentBias);
  const LaneValue whole = biased - (kRoundingAddend + kExponentBias);
  const LaneValue high = fma(whole, -kLn2High, exponent.high);
  const LaneValue low = fma(whole, -kLn2Low, exponent.low);
  const LaneValue r = high + low;
  // A minimax fit of (e^r - 1 - r) / r².
  const LaneValue curve = polynomial(
      r, {0.000199287446F, 0.00139472983F, 0.00833324715F, 0.0416662544F, 0.166666672F, 0.5F});
  const LaneValue tail = fma(r * r, curve, low);
  const Wide line = Wide::sum(1, high);
  return (line.high + (line.low + tail)) * shifted_left(biased, kMantissaBits);
}

/// ± sin(x - turns * π), with the sign flipped by the lowest bit of `parity`.
LaneValue sine_about(LaneValue x, LaneValue turns, LaneValue parity, Function function) {
  // Beyond it, three parts of π are too few.
  constexpr float kLargestAngle = 1e5;
  const LaneValue r = fma(turns, 3.4302490e-15F, fma(turns, 8.742278e-8F, fma(turns, -kPi, x)));
  const LaneValue square = r * r;
  // A minimax fit for r within ±1.6.
  const LaneValue curve = polynomial(
      square, {-2.38453755e-8F, 2.7522924e-6F, -0.000198408205F, 0.00833333097F, -0.166666672F});
  const LaneValue value = fma(r * square, curve, r) ^ shifted_left(parity, 31);
  return with_fallback(compare(kNotLessEqual, magnitude(x), kLargestAngle), value, function, x, x);
}

/// The angle of a point with coordinates that are not negative.
LaneValue first_quadrant_angle(LaneValue y, LaneValue x) {
  const LaneValue ratio =
      at_most(x, y) / at_least(std::numeric_limits<float>::min(), at_least(x, y));
  const LaneValue square = ratio * ratio;
  // A minimax fit for a ratio up to 1.
  const LaneValue curve =
      polynomial(square, {0.00297454302F, -0.016580997F, 0.0435532406F, -0.07580553F, 0.106789291F,
                          -0.142142057F, 0.199941367F, -0.333331674F});
  const LaneValue angle = fma(ratio * square, curve, ratio);
  return select(compare(kLess, x, y), kPi / 2 - angle, angle);
}
// NOLINTEND(modernize-use-std-numbers)

}  // namespace

LaneValue log(LaneValue x) {
  const auto [exponent, mantissa] = Split::of(x);
  const LaneValue f = mantissa - 1;
  const LaneValue s = f / (f + 2);
  // As 2s = f - s * f, the first term is exact and only a small one is rounded.
  const LaneValue small = fma(s, atanh_tail(s) - f, exponent * kLn2Low);
  const LaneValue finite = fma(exponent, kLn2High, f + small);
  const LaneValue value = select(compare(kNotLessEqual, x, kLargest), x, finite);
  return select(compare(kEqual, x, 0), -kInfinity, value) | compare(kLess, x, 0);
}

LaneValue log1p(LaneValue x) {
  const LaneValue sum = x + 1;
  // What the sum has rounded away. It is NaN where the logarithm is infinite.
  const LaneValue lost = (x - (sum - 1)) / sum;
  return select(compare(kUnordered, lost, lost), 0, lost) + log(sum);
}

LaneValue pow(LaneValue x, LaneValue y) {
  const Wide logarithm = wide_log(magnitude(x));
  const LaneValue high = y * logarithm.high;
  const LaneValue low = fma(y, logarithm.low, fma(y, logarithm.high, negative(high)));
  // Black pixels are too common to fall back for.
  const LaneValue is_zero = compare(kEqual, x, 0);
  const LaneValue vanishes = is_zero & compare(kLess, 0, y);
  const LaneValue value = select(vanishes, 0, exp_of_wide({.high = high, .low = low}));
  const LaneValue fails = compare(kLess, x, 0) | (is_zero & compare(kLess, y, 0)) |
                          compare(kNotLessEqual, x, kLargest) |
                          compare(kNotLessEqual, magnitude(high), 87);
  return with_fallback(select(vanishes, 0, fails), value, Function::Pow, x, y);
}

LaneValue sin(LaneValue x) {
  const LaneValue biased = fma(x, std::numbers::inv_pi_v<float>, kRoundingAddend);
  return sine_about(x, biased - kRoundingAddend, biased, Function::Sin);
}

LaneValue cos(LaneValue x) {
  const LaneValue biased = fma(x, std::numbers::inv_pi_v<float>, 0.5F) + kRoundingAddend;
  return sine_about(x, (biased - kRoundingAddend) - 0.5F, biased, Function::Cos);
}

LaneValue atan(LaneValue x) {
  return with_nan_of(x, first_quadrant_angle(magnitude(x), 1)) | (x & kSignBit);
}

LaneValue atan2(LaneValue y, LaneValue x) {
  const LaneValue angle = first_quadrant_angle(magnitude(y), magnitude(x));
  const LaneValue value = select(x, kPi - angle, angle) | (y & kSignBit);
  const LaneValue fails = compare(kNotLessEqual, magnitude(x) + magnitude(y), kLargest);
  return with_fallback(fails, value, Function::Atan2, y, x);
}

}  // namespace tfc::jit
