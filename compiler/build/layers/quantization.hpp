// What the lowerings of quantizing and of quantized ops share.
#pragma once

#include <algorithm>
#include <cmath>

#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

/// The least and the greatest quantized value.
struct Levels {
  double low = 0;
  double high = 0;

  Levels(Int bits, bool is_signed, bool is_narrow) {
    require(bits > 0 && bits < 62, "num_bits {} is out of range", bits);
    const double count = std::ldexp(1, static_cast<int>(bits));
    low = (is_signed ? -count / 2 : 0) + (is_narrow ? 1 : 0);
    high = (is_signed ? count / 2 : count) - 1;
  }
  Levels(DType dtype, bool is_narrow)
      : Levels(8 * size_of(dtype), is_signed_integer(dtype), is_narrow) {}
  double steps() const { return high - low; }
  /// The greatest int32 would round up as a float32, and no longer be an int32.
  double high_in_float32() const {
    return std::min<double>(high, std::nextafter(std::ldexp(1.0F, 31), 0.0F));
  }
};

struct QuantizationRange {
  Expr min;
  Expr max;

  Expr clamp(Expr x) const { return maximum(minimum(x, max), min); }
};

inline Expr floor(Expr x) { return apply(Function::Floor, {x}); }

inline Expr round_half_away(Expr x) {
  // Adding a whole half would round the float just below 0.5 up.
  const double half =
      x.dtype() == DType::F64 ? std::nextafter(0.5, 0.0) : std::nextafter(0.5F, 0.0F);
  return select(less(x, 0), apply(Function::Ceil, {x - half}), floor(x + half));
}

}  // namespace tfc::tf
