// Reads images between their pixels, at positions that a run computes. Positions are rounded as in
// TensorFlow's float arithmetic, since that decides which pixel is read.
#pragma once

#include <optional>

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Reads images at float32 positions of shape [results, height, width, 1], or ones that broadcast.
struct ImageSampler {
  Expr images;
  /// Which image each result reads, as int64.
  Expr numbers;
  /// What lies outside the images. Without it, any pixel may be read there.
  std::optional<Expr> outside;
  /// Whether it mixes pixels as TensorFlow's projective transform does: with a weight for each of
  /// two, even where one weight is 0.
  bool weighs_pixels = false;

  Expr pixel(Expr y, Expr x) const;

  Expr nearest(Expr y, Expr x) const;

  /// In float32.
  Expr bilinear(Expr y, Expr x) const;
};

/// A float32 product that no kernel fuses with a sum, which would round once instead of twice.
Expr rounded_product(Expr a, Expr b);
/// Rounded towards zero.
Expr truncated(Expr x);

}  // namespace tfc
