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

inline Term operator&(Term a, Term b) { return compute(Opcode::kAnd, {a, b}); }
inline Term operator|(Term a, Term b) { return compute(Opcode::kOr, {a, b}); }
inline Term operator^(Term a, Term b) { return compute(Opcode::kXor, {a, b}); }
inline Term shifted_left(Term x, Int count) { return compute(Opcode::kShiftLeft, {x}, count); }
inline Term shifted_right(Term x, Int count) { return compute(Opcode::kShiftRight, {x}, count); }

inline Term fma(Term a, Term b, Term c) { return compute(Opcode::kFma, {a, b, c}); }
inline Term negative(Term x) { return x ^ kSignBit; }
inline Term magnitude(Term x) { return x & kAllButSignBit; }
inline Term compare(Predicate predicate, Term a, Term b) {
  return compute(Opcode::kCompare, {a, b}, predicate);
}
inline Term select(Term mask, Term a, Term b) { return compute(Opcode::kSelect, {mask, a, b}); }
// With x second, its NaN passes.
inline Term at_least(Term bound, Term x) { return compute(Opcode::kMax, {bound, x}); }
inline Term at_most(Term bound, Term x) { return compute(Opcode::kMin, {bound, x}); }
inline Term with_nan_of(Term x, Term value) { return compare(kUnordered, x, x) | value; }

/// The polynomial in `x` with these coefficients, the highest first.
inline Term polynomial(Term x, std::initializer_list<float> coefficients) {
  Term sum = *coefficients.begin();
  for (const float coefficient : std::span(coefficients).subspan(1)) sum = fma(sum, x, coefficient);
  return sum;
}

}  // namespace tfc::jit
