// Floats as bytes: value = (code - zero point) * scale, with both of those for each channel.
#pragma once

#include "compiler/precision/affine.hpp"

namespace tfc {

inline constexpr double kLastCode = 255;

struct Quantization {
  Reals scales;
  Reals zero_points;

  bool has_whole_zero_points() const;
  bool is_uniform() const;
};

struct Quantized {
  Expr codes;
  Quantization quantization;
  /// If there is one, each row's scales are multiplied by its element of this.
  std::optional<Expr> row_factors;

  /// Nothing unless `value` is made from bytes, of which one stands for 0 or is next to that.
  static std::optional<Quantized> of(Expr value);
  static Quantized from(Expr value, const Quantization& quantization);
  /// With `scales` in proportion, each row takes the finest at which it fits.
  static Quantized by_rows(Expr value, const Reals& scales);

  /// The values that `numbers` stand for, which are the codes or some means of them as floats.
  Expr dequantized(Expr numbers) const;
  Expr dequantized() const { return dequantized(cast(codes, DType::F32)); }
};

}  // namespace tfc
