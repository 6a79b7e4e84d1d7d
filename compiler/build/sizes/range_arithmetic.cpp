#include "compiler/build/sizes/range_arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tfc::ranged {
namespace {

/// For a function that rises or falls with each operand.
ValueRange at_corners(ValueRange a, ValueRange b, double (*function)(double, double)) {
  return spanning(std::array{function(a.least, b.least), function(a.least, b.most),
                             function(a.most, b.least), function(a.most, b.most)});
}

ValueRange rising(ValueRange x, double (*function)(double)) {
  return {function(x.least), function(x.most)};
}

ValueRange quotient(ValueRange a, ValueRange b) {
  if (b.least <= 0 && b.most >= 0) return {};
  return at_corners(a, b, [](double x, double y) { return x / y; });
}

/// For a function that is computed with an error of several ULPs.
ValueRange roughly(ValueRange x) {
  constexpr double kError = 1e-5;
  return {x.least - std::abs(x.least) * kError, x.most + std::abs(x.most) * kError};
}

ValueRange root(ValueRange x) {
  return {std::sqrt(std::max(x.least, 0.0)), std::sqrt(std::max(x.most, 0.0))};
}

ValueRange truth(bool always, bool ever) { return {always ? 1.0 : 0.0, ever ? 1.0 : 0.0}; }

}  // namespace

ValueRange of_dtype(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (!is_integer(dtype)) return {};
  const double count = std::ldexp(1, static_cast<int>(8 * size_of(dtype)));
  return is_signed_integer(dtype) ? ValueRange{-count / 2, count / 2 - 1}
                                  : ValueRange{0, count - 1};
}

ValueRange spanning(std::span<const double> values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return {};
  const auto [least, most] = std::ranges::minmax(values);
  return {least, most};
}

ValueRange united(ValueRange a, ValueRange b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most)};
}

ValueRange sum(ValueRange a, ValueRange b) {
  return spanning(std::array{a.least + b.least, a.most + b.most});
}

ValueRange times(ValueRange a, ValueRange b) {
  return at_corners(a, b, [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; });
}

ValueRange of_function(Function function, bool may_be_nan, std::span<const ValueRange> operands) {
  using enum Function;
  // A NaN makes any comparison false.
  const bool is_exact = !may_be_nan;
  const ValueRange first = operands.front();
  const ValueRange last = operands.back();
  switch (function) {
    case Cast: return first;
    case Neg: return {-first.most, -first.least};
    case Abs:
      return {std::max({first.least, -first.most, 0.0}), std::max(-first.least, first.most)};
    case Floor: return rising(first, std::floor);
    case Ceil: return rising(first, std::ceil);
    case Round: return rising(first, std::nearbyint);
    case Exp: return roughly(rising(first, std::exp));
    case Log: return first.least > 0 ? roughly(rising(first, std::log)) : ValueRange();
    case Sqrt: return root(first);
    case Rsqrt: return quotient({1, 1}, root(first));
    case Reciprocal: return quotient({1, 1}, first);
    case Pow: return first.least > 0 ? roughly(at_corners(first, last, std::pow)) : ValueRange();
    case Relu: return {0, std::max(first.most, 0.0)};
    case Relu6: return {0, 6};
    case Sigmoid: return {0, 1};
    case Sign:
    case Tanh: return {-1, 1};
    case Add: return sum(first, last);
    case Sub: return sum(first, {-last.most, -last.least});
    case Square:
    case Mul: return times(first, last);
    case Div: return quotient(first, last);
    case FloorDiv: return rising(quotient(first, last), std::floor);
    case Mod:
      return last.least < 0 ? ValueRange()
                            : ValueRange{first.least < 0 ? -last.most : 0, last.most};
    case FloorMod: return last.least < 0 ? ValueRange() : ValueRange{0, last.most};
    case And:
    case Minimum: return {std::min(first.least, last.least), std::min(first.most, last.most)};
    case Or:
    case Maximum: return {std::max(first.least, last.least), std::max(first.most, last.most)};
    case Not: return {1 - first.most, 1 - first.least};
    case Less: return truth(is_exact && first.most < last.least, first.least < last.most);
    case LessEqual: return truth(is_exact && first.most <= last.least, first.least <= last.most);
    case Select:
      return first.most == 0 ? last : first.least == 1 ? operands[1] : united(operands[1], last);
    default: return {};
  }
}

bool may_make_nan(Function function, std::span<const ValueRange> operands) {
  using enum Function;
  // Each of these gives a NaN only where `of_function` gives no bounds.
  constexpr std::array kPlain = {Cast, Neg, Abs, Floor, Ceil, Round, Log,     Reciprocal, Square,
                                 Add,  Sub, Mul, Div,   Pow,  Rsqrt, Minimum, Maximum,    Select};
  return function == Sqrt ? operands[0].least < 0 : !std::ranges::contains(kPlain, function);
}

ValueRange stored_as(DType dtype, ValueRange range, bool wraps) {
  if (is_float(dtype)) {
    const double rounding = size_of(dtype) < 4 ? 0x1p-7 : 0x1p-22;
    return {range.least - std::abs(range.least) * rounding,
            range.most + std::abs(range.most) * rounding};
  }
  const ValueRange all = of_dtype(dtype);
  if (dtype == DType::Bool) {
    const auto is_bit = [](double end) { return end == 0 || end == 1; };
    return is_bit(range.least) && is_bit(range.most) ? range : all;
  }
  if (wraps && (std::trunc(range.least) < all.least || std::trunc(range.most) > all.most))
    return all;
  return {std::clamp(std::trunc(range.least), all.least, all.most),
          std::clamp(std::trunc(range.most), all.least, all.most)};
}

}  // namespace tfc::ranged
