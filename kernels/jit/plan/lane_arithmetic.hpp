// The operators that formulas are written in. Bools are masks with all bits set or none.
#pragma once

#include <span>

#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

inline constexpr float kSignBit = -0.0F;
inline constexpr auto kAllBits = std::bit_cast<float>(~0U);
inline constexpr auto kAllButSignBit = std::bit_cast<float>(~0U >> 1U);
inline constexpr auto kInfinity = std::bit_cast<float>(0x7F800000U);
inline constexpr Int kMantissaBits = 23;
inline constexpr float kExponentBias = 127;
/// Adding 1.5 * 2^23 rounds to an integer and leaves that in the low bits.
inline constexpr float kRoundingAddend = 12582912;

inline LaneValue operator&(LaneValue a, LaneValue b) { return compute(Opcode::kAnd, {a, b}); }
inline LaneValue operator|(LaneValue a, LaneValue b) { return compute(Opcode::kOr, {a, b}); }
inline LaneValue operator^(LaneValue a, LaneValue b) { return compute(Opcode::kXor, {a, b}); }
inline LaneValue shifted_left(LaneValue x, Int count) {
  return compute(Opcode::kShiftLeft, {x}, count);
}
inline LaneValue shifted_right(LaneValue x, Int count) {
  return compute(Opcode::kShiftRight, {x}, count);
}

inline LaneValue fma(LaneValue a, LaneValue b, LaneValue c) {
  return compute(Opcode::kFma, {a, b, c});
}
inline LaneValue negative(LaneValue x) { return x ^ kSignBit; }
inline LaneValue magnitude(LaneValue x) { return x & kAllButSignBit; }
inline LaneValue compare(Predicate predicate, LaneValue a, LaneValue b) {
  return compute(Opcode::kCompare, {a, b}, predicate);
}
inline LaneValue select(LaneValue mask, LaneValue a, LaneValue b) {
  return compute(Opcode::kSelect, {mask, a, b});
}
// x comes second in these two, so that a NaN in it reaches the result.
inline LaneValue at_least(LaneValue bound, LaneValue x) {
  return compute(Opcode::kMax, {bound, x});
}
inline LaneValue at_most(LaneValue bound, LaneValue x) { return compute(Opcode::kMin, {bound, x}); }
inline LaneValue with_nan_of(LaneValue x, LaneValue value) {
  return compare(kUnordered, x, x) | value;
}

/// The polynomial in `x` with these coefficients, the highest first.
inline LaneValue polynomial(LaneValue x, std::initializer_list<float> coefficients) {
  LaneValue sum = *coefficients.begin();
  for (const float coefficient : std::span(coefficients).subspan(1)) sum = fma(sum, x, coefficient);
  return sum;
}

}  // namespace tfc::jit
