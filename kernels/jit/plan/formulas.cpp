#include "kernels/jit/plan/formulas.hpp"

#include <numbers>

#include "kernels/contract/rough_swish.hpp"
#include "kernels/jit/plan/dtypes.hpp"
#include "kernels/jit/plan/elementary.hpp"
#include "kernels/jit/plan/isa_traits.hpp"
#include "kernels/jit/plan/lane_arithmetic.hpp"
#include "schema/functions.hpp"

namespace tfc::jit {
namespace {

/// e^x = 2^shift * scale * e^remainder, where the remainder is within ±ln(2)/2.
struct Exponential {
  LaneValue scale;
  LaneValue remainder;

  /// e^remainder, by a minimax fit to 1e-7.
  LaneValue mantissa() const {
    return polynomial(remainder, {0.008312516F, 0.04189029F, 0.16667116F, 0.4999923F, 1, 1});
  }
  /// e^remainder - 1. Being small, it needs a longer fit for as many digits.
  LaneValue fraction() const {
    return remainder * polynomial(remainder, {0.0013882517F, 0.0083665475F, 0.0416672F, 0.16666543F,
                                              0.49999997F, 1});
  }
};

/// For x within ±89, where the exponent stays in range or becomes that of 0 or infinity.
Exponential exponential(LaneValue x, float shift = 0) {
  const float rounder = kRoundingAddend + kExponentBias - shift;
  const LaneValue biased = fma(x, std::numbers::log2e_v<float>, rounder);
  const LaneValue remainder = fma(biased - rounder, -std::numbers::ln2_v<float>, x);
  return {.scale = shifted_left(biased, kMantissaBits), .remainder = remainder};
}

/// For x <= 0.
LaneValue small_exp(LaneValue x) {
  const Exponential e = exponential(at_least(-88, x));
  return e.mantissa() * e.scale;
}

LaneValue exp(LaneValue x) {
  // Halved, because 2^128 does not exist though e^88.7 does.
  const Exponential e = exponential(at_most(89, at_least(-87.3F, x)), 1);
  const LaneValue half = e.mantissa() * e.scale;
  return half + half;
}

/// e^x - 1 without cancellation, for x below 80.
LaneValue expm1(LaneValue x) {
  const Exponential e = exponential(at_least(-30, x));
  const LaneValue fraction = e.fraction();
  return fma(fraction, e.scale, e.scale - 1);
}

// NOLINTBEGIN(modernize-use-std-numbers): fitted coefficients only resemble them
/// 2^f for f within ±1/2, by a minimax fit to 1e-7.
LaneValue small_power_of_two(LaneValue f) {
  return polynomial(f,
                    {0.00132647273F, 0.00967151299F, 0.0555073358F, 0.240222424F, 0.693147004F, 1});
}

/// e^(x * sign) in fewer instructions, but with an error that grows with |x|. Both spellings give
/// the same bits away from the ends of the range, so a quantizer after it gives the same codes.
LaneValue quick_exp(LaneValue x, float sign, bool may_overflow) {
  LaneValue power = x * (sign * std::numbers::log2e_v<float>);
  if (traits_of(x.program->isa()).has_scale) {
    const LaneValue fraction = compute(Opcode::kFraction, {power});
    const LaneValue whole = power - fraction;
    return compute(Opcode::kScale, {small_power_of_two(fraction), whole});
  }
  // The exponent must stay in range, or become that of 0 or infinity.
  power = at_least(-kExponentBias, may_overflow ? at_most(kExponentBias + 1, power) : power);
  const LaneValue biased = power + (kRoundingAddend + kExponentBias);
  const LaneValue mantissa =
      small_power_of_two(power - (biased - (kRoundingAddend + kExponentBias)));
  return mantissa * shifted_left(biased, kMantissaBits);
}

/// 1 + e^-x.
LaneValue sigmoid_denominator(LaneValue x) { return quick_exp(x, -1, true) + 1; }

LaneValue quick_swish(LaneValue x) {
  const LaneValue negative_size = at_least(rough_swish::kLeast, x | kSignBit);
  const LaneValue positive_part = at_least(0, x);
  LaneValue sigmoid = rough_swish::kCoefficients[0];
  for (const float coefficient : std::span(rough_swish::kCoefficients).subspan(1))
    sigmoid = fma(sigmoid, negative_size, coefficient);
  for (int i = 0; i < rough_swish::kSquarings; ++i) sigmoid = sigmoid * sigmoid;
  return fma(negative_size, sigmoid, positive_part);
}

LaneValue tanh(LaneValue x) {
  const LaneValue e = expm1(at_most(30, x + x));
  return e / (e + 2);
}

/// max(x, 0) - |x| * Φ(-|x|), where log Φ is a minimax fit that leaves an error of 2e-7.
LaneValue gelu(LaneValue x) {
  const LaneValue size = at_most(14, magnitude(x));
  const LaneValue tail = exp_of_nonpositive(
      polynomial(size, {1.6539668e-5F, -4.778151e-4F, 5.422839e-3F, -0.036755974F, -0.31818333F,
                        -0.79789686F, -std::numbers::ln2_v<float>}));
  const LaneValue loss = size * tail;
  // Unlike a maximum, this makes a NaN of -∞, as the formula that models spell out does.
  return fma(magnitude(x), 0.5F, x * 0.5F) - loss;
}

// NOLINTEND(modernize-use-std-numbers)

/// max(x, 0) + log(1 + e), where e = e^-|x| and log(1 + e) = 2 atanh(e / (2 + e)).
LaneValue softplus(LaneValue x) {
  const LaneValue e = small_exp(x | kSignBit);
  const LaneValue s = e / (e + 2);
  const LaneValue log =
      s * polynomial(s * s, {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2});
  return at_least(0, x) + log;
}

LaneValue elu(LaneValue x, float alpha) {
  const LaneValue below = expm1(at_most(0, x));
  return fma(below, alpha, at_least(0, x));
}

std::optional<LaneValue> activation(const Elementwise& op, LaneValue x) {
  using enum Function;
  switch (op.function) {
    case Relu: return at_least(0, x);
    case Relu6: return at_most(6, at_least(0, x));
    case LeakyRelu: return select(x, x * op.alpha, x);
    case Elu: return elu(x, 1);
    case Selu: return elu(x, kSeluAlpha) * kSeluScale;
    case Tanh: return tanh(x);
    case Sigmoid: return 1 / sigmoid_denominator(x);
    case Swish: return rough_swish::is_allowed(op) ? quick_swish(x) : x / sigmoid_denominator(x);
    // x + 3 is exact near its root, where x / 6 + 1 / 2 would cancel.
    case HardSwish: return x * (at_most(6, at_least(0, x + 3)) * (1.0F / 6));
    case Softplus: return softplus(x);
    case Softsign: return x / (magnitude(x) + 1);
    case Gelu: return gelu(x);
    case GeluTanh:
      return x / sigmoid_denominator(
                     x * fma(x * x, 2 * kGeluTanhScale * kGeluTanhCubic, 2 * kGeluTanhScale));
    default: return std::nullopt;
  }
}

LaneValue erf(LaneValue x) {
  const LaneValue size = at_most(4, magnitude(x));
  // Minimax fits of erf(x) / x - 1 up to 1, and of log erfc from there on.
  const LaneValue near =
      fma(size,
          polynomial(size * size, {7.8891193e-5F, -0.000802084105F, 0.00518953521F, -0.0268544443F,
                                   0.112836003F, -0.37612626F, 0.128379166F}),
          size);
  const LaneValue far =
      1 -
      small_exp(polynomial(size, {-2.16868502e-5F, 0.000441336364F, -0.00420456193F, 0.0252082571F,
                                  -0.108418576F, -0.633219898F, -1.12957847F, 0.000188040227F}));
  return select(compare(kLess, 1, size), far, near) | (x & kSignBit);
}

/// e^x / 2, which is finite a little longer than e^x.
LaneValue half_exp(LaneValue x) {
  const Exponential e = exponential(at_most(89.5F, x), 2);
  const LaneValue quarter = e.mantissa() * e.scale;
  return quarter + quarter;
}

LaneValue sinh(LaneValue x) {
  const LaneValue size = magnitude(x);
  const LaneValue e = expm1(at_most(20, size));
  const LaneValue near = (e + e / (e + 1)) * 0.5F;
  return select(compare(kLess, 20, size), half_exp(size), near) | (x & kSignBit);
}

LaneValue cosh(LaneValue x) {
  const LaneValue half = half_exp(magnitude(x));
  return half + 0.25F / half;
}

std::optional<LaneValue> float_formula(const Elementwise& op, std::span<const LaneValue> operands) {
  using enum Function;
  const LaneValue x = operands.front();
  const LaneValue y = operands.back();
  switch (op.function) {
    case Neg: return negative(x);
    case Abs: return magnitude(x);
    case Square: return x * x;
    case Sqrt: return compute(Opcode::kSqrt, {x});
    case Rsqrt: return 1 / compute(Opcode::kSqrt, {x});
    case Reciprocal: return 1 / x;
    case Floor: return compute(Opcode::kRound, {x}, kDown);
    case Ceil: return compute(Opcode::kRound, {x}, kUp);
    case Round: return compute(Opcode::kRound, {x}, kToEven);
    case Exp: return exp(x);
    case Expm1: return select(compare(kLess, 20, x), exp(x), expm1(x));
    case Log: return log(x);
    case Log1p: return log1p(x);
    case Pow: return pow(x, y);
    case Sin: return sin(x);
    case Cos: return cos(x);
    case Tan: return sin(x) / cos(x);
    case Sinh: return sinh(x);
    case Cosh: return cosh(x);
    case Atan: return atan(x);
    case Atan2: return atan2(x, y);
    case Erf: return erf(x);
    case Sign: return select(compare(kLess, 0, magnitude(x)), (x & kSignBit) | 1, x);
    case IsNan: return compare(kUnordered, x, x);
    case IsInf: return compare(kEqual, magnitude(x), kInfinity);
    case IsFinite: return compare(kLess, magnitude(x), kInfinity);
    case Add: return x + y;
    case Sub: return x - y;
    case Mul: return x * y;
    case MulAdd: return fma(x, operands[1], y);
    case Div: return x / y;
    case FloorDiv: return compute(Opcode::kRound, {x / y}, kDown);
    case Maximum: return with_nan_of(x, at_least(x, y));
    case Minimum: return with_nan_of(x, at_most(x, y));
    case SquaredDifference: {
      const LaneValue difference = x - y;
      return difference * difference;
    }
    case Equal: return compare(kEqual, x, y);
    case NotEqual: return compare(kNotEqual, x, y);
    case Less: return compare(kLess, x, y);
    case LessEqual: return compare(kLessEqual, x, y);
    default: return activation(op, x);
  }
}

}  // namespace

LaneValue exp_of_nonpositive(LaneValue x) { return quick_exp(x, 1, false); }

Opcode fold_for(Reduction reduction) {
  switch (reduction) {
    case Reduction::Product: return Opcode::kFoldProduct;
    case Reduction::Max: return Opcode::kFoldGreatest;
    case Reduction::Min: return Opcode::kFoldLeast;
    default: return Opcode::kFoldSum;
  }
}

std::optional<LaneValue> formula(const Elementwise& op, DType dtype,
                                 std::span<const LaneValue> operands) {
  if (op.function == Function::Cast) return converted(operands[0], dtype, op.dtype);
  if (op.function == Function::Quantize) return quantized(operands[0], op.alpha, op.dtype);
  if (op.function == Function::Select) return select(operands[0], operands[1], operands[2]);
  if (dtype == DType::Bool) return bool_formula(op.function, operands);
  if (is_integer(dtype)) return integer_formula(op.function, dtype, operands);
  return float_formula(op, operands).transform([&](LaneValue value) {
    return signature_of(op.function).gives_bool ? value : narrowed(value, dtype);
  });
}

}  // namespace tfc::jit
