#include "kernels/jit/plan/dtypes.hpp"

#include <cstdint>

#include "kernels/jit/plan/isa_traits.hpp"
#include "kernels/jit/plan/lane_arithmetic.hpp"

namespace tfc::jit {
namespace {

constexpr Int kLaneBits = 32;
/// A bfloat16 is the upper half of a float32.
constexpr Int kHalfBits = 16;

LaneValue greater(LaneValue a, LaneValue b) { return compute(Opcode::kGreaterIntegers, {a, b}); }
LaneValue equal(LaneValue a, LaneValue b) { return compute(Opcode::kEqualIntegers, {a, b}); }
LaneValue plus(LaneValue a, LaneValue b) { return compute(Opcode::kAddIntegers, {a, b}); }
LaneValue minus(LaneValue a, LaneValue b) { return compute(Opcode::kSubIntegers, {a, b}); }
LaneValue times(LaneValue a, LaneValue b) { return compute(Opcode::kMulIntegers, {a, b}); }
LaneValue larger(LaneValue a, LaneValue b) { return compute(Opcode::kMaxIntegers, {a, b}); }
LaneValue smaller(LaneValue a, LaneValue b) { return compute(Opcode::kMinIntegers, {a, b}); }
LaneValue inverted(LaneValue mask) { return mask ^ kAllBits; }

/// Whether `x` comes of arithmetic, which leaves no denormal.
bool is_flushed(LaneValue x) {
  using enum Opcode;
  const Opcode maker = x.program->instructions()[x.index].opcode;
  return maker == kGiven || (maker >= kAdd && maker <= kFma);
}

LaneValue rounded_to_bfloat16(LaneValue x) {
  if (traits_of(x.program->isa()).has_bfloat16 && is_flushed(x))
    return compute(Opcode::kRoundToBfloat16, {x});
  const LaneValue is_odd = shifted_right(x, kHalfBits) & bits(1);
  return with_nan_of(x, plus(plus(x, bits(0x7FFF)), is_odd)) & bits(0xFFFF0000);
}

std::optional<LaneValue> unwrapped_arithmetic(Function function, LaneValue x, LaneValue y) {
  using enum Function;
  switch (function) {
    case Neg: return minus(0, x);
    case Abs: return larger(minus(0, x), x);
    case Square: return times(x, x);
    case Add: return plus(x, y);
    case Sub: return minus(x, y);
    case Mul: return times(x, y);
    case SquaredDifference: {
      const LaneValue difference = minus(x, y);
      return times(difference, difference);
    }
    default: return std::nullopt;
  }
}

}  // namespace

bool fits_a_lane(DType dtype) { return size_of(dtype) <= 4 && dtype != DType::U32; }

LaneValue after_loading(LaneValue loaded, DType dtype) {
  if (dtype == DType::Bool) return greater(loaded, 0);
  return dtype == DType::BF16 ? shifted_left(loaded, kHalfBits) : loaded;
}

LaneValue before_storing(LaneValue value, DType dtype) {
  if (dtype == DType::Bool) return value & bits(1);
  return dtype == DType::BF16 ? shifted_right(value, kHalfBits) : value;
}

LaneValue narrowed(LaneValue value, DType dtype) {
  const Int spare_bits = kLaneBits - 8 * size_of(dtype);
  if (dtype == DType::F16) return compute(Opcode::kRoundToFloat16, {value});
  if (dtype == DType::BF16) return rounded_to_bfloat16(value);
  if (!is_integer(dtype) || spare_bits == 0) return value;
  if (is_unsigned_integer(dtype)) return value & bits(~0U >> spare_bits);
  return compute(Opcode::kShiftRightSigned, {shifted_left(value, spare_bits)}, spare_bits);
}

LaneValue converted(LaneValue value, DType from, DType to) {
  if (from == to || (is_integer(from) && is_signed_integer(to) && size_of(from) < size_of(to)))
    return value;
  if (from == DType::Bool) return value & (is_float(to) ? LaneValue(1) : bits(1));
  if (to == DType::Bool)
    return is_float(from) ? compare(kNotEqual, value, 0) : inverted(equal(value, 0));
  if (is_float(from) != is_float(to))
    value = compute(is_float(to) ? Opcode::kIntegerToFloat : Opcode::kFloatToInteger, {value});
  return narrowed(value, to);
}

LaneValue quantized(LaneValue value, float bound, DType dtype) {
  constexpr float kBeyondInt32 = 0x1p31F;
  // Less the middle code, such a value still fits a word.
  constexpr float kWithinWord = 32000;
  const std::int32_t least = dtype == DType::I8 ? INT8_MIN : 0;
  const bool is_bounded = bound > 0 && bound < kBeyondInt32;
  const bool adds =
      traits_of(value.program->isa()).rounds_by_adding && (!is_bounded || bound <= kWithinWord);
  if (!is_bounded) value = compute(Opcode::kMin, {value, kLargestByte});
  if (!is_bounded && (adds || least != 0)) value = at_least(0, value);
  // The addend is even, so ties go where they would without it.
  LaneValue code =
      adds ? compute(Opcode::kLowWord, {value + (kRoundingAddend + static_cast<float>(least))})
           : compute(Opcode::kRoundToInteger, {value});
  if (!adds && least != 0) code = plus(code, bits(least));
  // A store of bytes clamps by itself, and so drops these bounds on integers.
  return larger(is_bounded ? smaller(code, bits(least + kLargestByte)) : code, bits(least));
}

std::optional<LaneValue> integer_formula(Function function, DType dtype,
                                         std::span<const LaneValue> operands) {
  using enum Function;
  const LaneValue x = operands.front();
  const LaneValue y = operands.back();
  switch (function) {
    case Sign: return larger(smaller(x, bits(1)), kAllBits);
    case Relu: return larger(x, 0);
    case Relu6: return smaller(larger(x, 0), bits(6));
    case Maximum: return larger(x, y);
    case Minimum: return smaller(x, y);
    case Equal: return equal(x, y);
    case NotEqual: return inverted(equal(x, y));
    case Less: return greater(y, x);
    case LessEqual: return inverted(greater(x, y));
    case BitAnd: return x & y;
    case BitOr: return x | y;
    case BitXor: return x ^ y;
    case RightShift: return compute(Opcode::kShiftIntegersRight, {x, y & bits(63)});
    default:
      return unwrapped_arithmetic(function, x, y).transform([&](LaneValue value) {
        return narrowed(value, dtype);
      });
  }
}

std::optional<LaneValue> bool_formula(Function function, std::span<const LaneValue> operands) {
  using enum Function;
  const LaneValue x = operands.front();
  const LaneValue y = operands.back();
  switch (function) {
    case Not: return inverted(x);
    case And: return x & y;
    case Or: return x | y;
    case Equal: return inverted(x ^ y);
    case NotEqual: return x ^ y;
    default: return std::nullopt;
  }
}

}  // namespace tfc::jit
