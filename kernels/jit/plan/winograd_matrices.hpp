// Winograd's minimal filtering in one dimension, F(outputs, taps):
// outputs = output_matrix * ((filter_matrix * taps) ⊙ (input_matrix * inputs)).
#pragma once

#include <array>

#include "support/integers.hpp"
#include "support/memory.hpp"

namespace tfc::jit {

struct WinogradAxis {
  Int outputs = 1;
  Int taps = 1;
  /// Whether all the matrices hold integers. The outputs are then `scale()` times too large, and
  /// `size()` is at most 6.
  bool is_exact = false;

  /// The inputs of a tile, and as many products: 1, 4, 6, 8 or 10.
  Int size() const { return outputs + taps - 1; }
  /// The finite points of interpolation: 0 and then pairs p, -p. Infinity follows them.
  Vector<double> points() const;
  /// Row-major, size() by taps.
  Vector<double> filter_matrix() const;
  /// One row of the size() by size() matrix.
  Vector<double> input_row(Int row) const;
  /// The factors by which the transformed weights add up to the plain one of `tap`, for floats.
  Vector<double> recovery_row(Int tap) const;
  /// The most by which that sum may enlarge their rounding errors, for plain weights of one size.
  double recovery_gain(Int tap) const;
  Int scale() const;
  /// What the product at infinity counts for in the last output.
  Int infinity_factor() const { return is_exact && size() == 6 ? 4 : 1; }
  /// The most by which the filter matrix, and the input matrix, may enlarge a value.
  double filter_gain() const;
  double input_gain() const;
};

/// Depth, height and width. The cells and the products of a tile are numbered in row-major order.
using WinogradAxes = std::array<WinogradAxis, 3>;

inline constexpr Int kMostProducts = 144;
inline constexpr Int kMostTileOutputs = 32;

/// An outlier is a float of at least this size: an infinity, or a mark for missing data such as
/// 1e20 or -3.4e38. It would overflow in a transform, or drown its neighbours in rounding errors.
inline constexpr float kLeastOutlier = 0x1p50F;

inline Int product_count(const WinogradAxes& axes) {
  return axes[0].size() * axes[1].size() * axes[2].size();
}

inline bool are_exact(const WinogradAxes& axes) { return axes[0].is_exact; }

inline Int scale_of(const WinogradAxes& axes) {
  return axes[0].scale() * axes[1].scale() * axes[2].scale();
}

}  // namespace tfc::jit
