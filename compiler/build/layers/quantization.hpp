// The arithmetic between real numbers and the integers that stand for them.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/ir/expr.hpp"
#include "support/failure.hpp"

namespace tfc {

/// The least and the greatest quantized value.
struct QuantizedLevels {
  double low = 0;
  double high = 0;

  QuantizedLevels(Int bits, bool is_signed, bool is_narrow) {
    require(bits > 0 && bits < 62, "num_bits {} is out of range", bits);
    const double count = std::ldexp(1, static_cast<int>(bits));
    low = (is_signed ? -count / 2 : 0) + (is_narrow ? 1 : 0);
    high = (is_signed ? count / 2 : count) - 1;
  }
  QuantizedLevels(DType dtype, bool is_narrow)
      : QuantizedLevels(8 * size_of(dtype), is_signed_integer(dtype), is_narrow) {}
  double steps() const { return high - low; }
  /// The greatest int32 would round up as a float32, and no longer be an int32.
  double high_in_float32() const {
    return std::min<double>(high, std::nextafter(std::ldexp(1.0F, 31), 0.0F));
  }
};

/// The real numbers that the least and the greatest level stand for.
struct QuantizationRange {
  Expr min;
  Expr max;

  Expr clamp(Expr x) const { return maximum(minimum(x, max), min); }
};

inline Expr round_down(Expr x) { return apply(Function::Floor, {x}); }

inline Expr round_half_away(Expr x) {
  // Adding a whole half would round the float just below 0.5 up.
  const double half =
      x.dtype() == DType::F64 ? std::nextafter(0.5, 0.0) : std::nextafter(0.5F, 0.0F);
  return select(less(x, 0), apply(Function::Ceil, {x - half}), round_down(x + half));
}

inline Expr magnitude(const QuantizationRange& range) {
  return maximum(apply(Function::Abs, {range.min}), apply(Function::Abs, {range.max}));
}

/// The tensors that a model rounds to a fixed grid of at most 8 bits, as training for integers
/// does.
struct FakeQuantization {
  /// Whether they are to pass through bytes, whose ties round to even.
  bool makes_bytes = false;
  /// See `ImportRequest::keeps_fractions`.
  bool keeps_fractions = false;
  Int tensors = 0;
};

/// `x` rounded to multiples of `scale` within `range`, by way of bytes. Nothing if bytes are not
/// wanted or cannot hold it.
std::optional<Expr> through_bytes(FakeQuantization& all, Expr x, const QuantizationRange& range,
                                  Expr scale);
/// The greatest factor that keeps each end of the range within its level.
QuantizationRange factors_of(const QuantizationRange& range, const QuantizedLevels& levels);

}  // namespace tfc
