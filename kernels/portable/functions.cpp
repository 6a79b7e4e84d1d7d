#include "kernels/portable/functions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/contract/rough_swish.hpp"
#include "schema/functions.hpp"
#include "support/failure.hpp"

namespace tfc::portable {
namespace {

float quick_swish(float x) {
  const float negative_size = std::max(-std::abs(x), rough_swish::kLeast);
  float sigmoid = 0;
  for (const float coefficient : rough_swish::kCoefficients)
    sigmoid = std::fma(sigmoid, negative_size, coefficient);
  for (int i = 0; i < rough_swish::kSquarings; ++i) sigmoid *= sigmoid;
  return std::fma(negative_size, sigmoid, std::max(x, 0.0F));
}

template <class T>
struct Mapper {
  std::array<const T*, 3> operands;
  Int count;
  T* results;

  /// Applies `function`, which takes one, two or three values. Always true, for `return map(...)`.
  template <class Scalar>
  bool operator()(const Scalar& function) const {
    const auto [a, b, c] = operands;
    for (Int i = 0; i < count; ++i) {
      if constexpr (std::is_invocable_v<Scalar, T>) {
        results[i] = static_cast<T>(function(a[i]));
      } else if constexpr (std::is_invocable_v<Scalar, T, T>) {
        results[i] = static_cast<T>(function(a[i], b[i]));
      } else {
        results[i] = static_cast<T>(function(a[i], b[i], c[i]));
      }
    }
    return true;
  }
};

template <class T>
bool is_negative(T value) {
  return std::less<T>()(value, 0);
}

/// The functions that read the same for floats and integers. False for any other.
template <class T>
bool apply_common(Function function, const Mapper<T>& map) {
  using enum Function;
  switch (function) {
    case Cast: return map([](T x) { return x; });
    case Neg: return map([](T x) { return -x; });
    case Sign: return map([](T x) { return x > 0 ? T{1} : is_negative(x) ? T(-1) : x; });
    case Square: return map([](T x) { return x * x; });
    case Relu: return map([](T x) { return std::max<T>(x, 0); });
    case Relu6: return map([](T x) { return std::clamp<T>(x, 0, 6); });
    case Not: return map([](T x) { return x == 0; });
    case Add: return map([](T x, T y) { return x + y; });
    case Sub: return map([](T x, T y) { return x - y; });
    case Mul: return map([](T x, T y) { return x * y; });
    case Maximum: return map([](T x, T y) { return x > y || std::isnan(x) ? x : y; });
    case Minimum: return map([](T x, T y) { return x < y || std::isnan(x) ? x : y; });
    case SquaredDifference: return map([](T x, T y) { return (x - y) * (x - y); });
    case Equal: return map([](T x, T y) { return x == y; });
    case NotEqual: return map([](T x, T y) { return x != y; });
    case Less: return map([](T x, T y) { return x < y; });
    case LessEqual: return map([](T x, T y) { return x <= y; });
    case And: return map([](T x, T y) { return x != 0 && y != 0; });
    case Or: return map([](T x, T y) { return x != 0 || y != 0; });
    case Select: return map([](T condition, T x, T y) { return condition != 0 ? x : y; });
    default: return false;
  }
}

/// A truncated remainder, moved to the divisor's sign.
template <class T>
T floored(T remainder, T divisor) {
  const bool differs = remainder != 0 && is_negative(remainder) != is_negative(divisor);
  return differs ? remainder + divisor : remainder;
}

std::uint64_t bits(std::integral auto value) { return static_cast<std::uint64_t>(value); }

template <std::integral T>
T quotient(T x, T y) {
  return is_negative(y) && y == T(-1) ? -x : x / y;
}

template <std::integral T>
T power(T base, T exponent) {
  T result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) result *= exponent % 2 == 1 ? base : 1;
  return result;
}

template <std::integral T>
bool apply_particular(const Elementwise& op, const Mapper<T>& map) {
  using enum Function;
  const auto remainder = [](T x, T y) { return x - quotient(x, y) * y; };
  switch (op.function) {
    case Abs: return map([](T x) { return is_negative(x) ? -x : x; });
    case Round: return map([](T x) { return x; });
    case Div: return map(quotient<T>);
    case Mod: return map(remainder);
    case FloorMod: return map([&](T x, T y) { return floored(remainder(x, y), y); });
    case FloorDiv:
      return map([&](T x, T y) {
        return quotient(x, y) - (floored(remainder(x, y), y) != remainder(x, y) ? 1 : 0);
      });
    case BitAnd: return map([](T x, T y) { return bits(x) & bits(y); });
    case BitOr: return map([](T x, T y) { return bits(x) | bits(y); });
    case BitXor: return map([](T x, T y) { return bits(x) ^ bits(y); });
    case LeftShift: return map([](T x, T y) { return bits(x) << bits(y) % 64; });
    case RightShift: return map([](T x, T y) { return x >> bits(y) % 64; });
    case Ones: return map([](T x) { return std::popcount(bits(x)); });
    case Pow: return map(power<T>);
    default: return false;
  }
}

template <std::floating_point T>
bool apply_activation(const Elementwise& op, const Mapper<T>& map) {
  using enum Function;
  constexpr T kHalf = 0.5;
  const auto sigmoid = [](T x) { return 1 / (1 + std::exp(-x)); };
  switch (op.function) {
    case LeakyRelu: return map([&](T x) { return x > 0 ? x : x * op.alpha; });
    case Elu: return map([](T x) { return x < 0 ? std::expm1(x) : x; });
    case Selu:
      return map([](T x) { return kSeluScale * (x < 0 ? kSeluAlpha * std::expm1(x) : x); });
    case Sigmoid: return map(sigmoid);
    case Softplus:
      return map([](T x) { return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x))); });
    case Softsign: return map([](T x) { return x / (1 + std::abs(x)); });
    case Swish:
      if (rough_swish::is_allowed(op))
        return map([](T x) { return quick_swish(static_cast<float>(x)); });
      return map([&](T x) { return x * sigmoid(x); });
    case HardSwish: return map([](T x) { return x * (std::clamp<T>(x + 3, 0, 6) / 6); });
    case Gelu: return map([](T x) { return kHalf * x * std::erfc(-x / std::numbers::sqrt2_v<T>); });
    case GeluTanh:
      return map(
          [&](T x) { return x * sigmoid(kGeluTanhScale * 2 * (x + kGeluTanhCubic * x * x * x)); });
    default: return false;
  }
}

template <std::floating_point T>
bool apply_particular(const Elementwise& op, const Mapper<T>& map) {
  using enum Function;
  switch (op.function) {
    case Abs: return map([](T x) { return std::abs(x); });
    case Sqrt: return map([](T x) { return std::sqrt(x); });
    case Rsqrt: return map([](T x) { return 1 / std::sqrt(x); });
    case Reciprocal: return map([](T x) { return 1 / x; });
    case Floor: return map([](T x) { return std::floor(x); });
    case Ceil: return map([](T x) { return std::ceil(x); });
    case Round: return map([](T x) { return std::nearbyint(x); });
    case CheckFinite: return map([](T x) { return x; });
    case Quantize:
      return map([least = static_cast<T>(op.dtype == DType::I8 ? -128 : 0)](T x) {
        return least + (x < 255 ? std::nearbyint(std::max<T>(x, 0)) : 255);
      });
    case Exp: return map([](T x) { return std::exp(x); });
    case Expm1: return map([](T x) { return std::expm1(x); });
    case Log: return map([](T x) { return std::log(x); });
    case Log1p: return map([](T x) { return std::log1p(x); });
    case Sin: return map([](T x) { return std::sin(x); });
    case Cos: return map([](T x) { return std::cos(x); });
    case Tan: return map([](T x) { return std::tan(x); });
    case Asin: return map([](T x) { return std::asin(x); });
    case Acos: return map([](T x) { return std::acos(x); });
    case Atan: return map([](T x) { return std::atan(x); });
    case Sinh: return map([](T x) { return std::sinh(x); });
    case Cosh: return map([](T x) { return std::cosh(x); });
    case Tanh: return map([](T x) { return std::tanh(x); });
    case Asinh: return map([](T x) { return std::asinh(x); });
    case Acosh: return map([](T x) { return std::acosh(x); });
    case Atanh: return map([](T x) { return std::atanh(x); });
    case Erf: return map([](T x) { return std::erf(x); });
    case Erfc: return map([](T x) { return std::erfc(x); });
    case IsNan: return map([](T x) { return std::isnan(x); });
    case IsInf: return map([](T x) { return std::isinf(x); });
    case IsFinite: return map([](T x) { return std::isfinite(x); });
    case Div: return map([](T x, T y) { return x / y; });
    case FloorDiv: return map([](T x, T y) { return std::floor(x / y); });
    case Mod: return map([](T x, T y) { return std::fmod(x, y); });
    case FloorMod: return map([](T x, T y) { return floored(std::fmod(x, y), y); });
    case Pow: return map([](T x, T y) { return std::pow(x, y); });
    case Atan2: return map([](T y, T x) { return std::atan2(y, x); });
    case MulAdd: return map([](T a, T b, T c) { return std::fma(a, b, c); });
    case NextAfter: return map([](T x, T y) { return std::nextafter(x, y); });
    default:
      return apply_activation(op, map) ||
             map([&](T a, T b, T c) { return special_function(op.function, a, b, c); });
  }
}

}  // namespace

template <class T>
void apply(const Elementwise& op, const std::array<const T*, 3>& operands, Int count, T* results) {
  const Mapper<T> map{.operands = operands, .count = count, .results = results};
  if (!apply_common(op.function, map)) apply_particular(op, map);
}

template void apply(const Elementwise&, const std::array<const float*, 3>&, Int, float*);
template void apply(const Elementwise&, const std::array<const double*, 3>&, Int, double*);
template void apply(const Elementwise&, const std::array<const Int*, 3>&, Int, Int*);
template void apply(const Elementwise&, const std::array<const std::uint64_t*, 3>&, Int,
                    std::uint64_t*);

}  // namespace tfc::portable
