// The transforms of one Winograd tile, for all its channels. Exact ones take bytes to words, and
// their products' sums of 32 bits to the very integers of a direct convolution.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/program_builder.hpp"
#include "kernels/jit/plan/winograd_matrices.hpp"

namespace tfc::jit {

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

struct TransformArguments {
  /// Of the output transform's epilogue, at the tile's first cell.
  Pointers operands;
  /// Of the input transform: the channels of each cell.
  const std::byte* const* cells;
  /// The channels of the first product.
  std::byte* products;
  /// Room for one vector per product.
  std::byte* workspace;
  /// The input transform of floats sets this. It misses no cell with a NaN or an outlier.
  bool may_have_outliers;
};

/// From cells to products that lie `product_stride` bytes apart. It writes whole vectors, and an
/// exact one needs channels enough for a vector of words.
Code input_transform(const WinogradAxes& axes, Int channels, Int product_stride,
                     const Target& target);

/// From products to the first `outputs` cells along each axis, through the epilogue.
Code output_transform(const WinogradAxes& axes, const std::array<Int, 3>& outputs, Int channels,
                      Int product_stride, const Epilogue& epilogue, const Target& target);

/// From products to the float32 sums of all a tile's outputs, with no epilogue. The first operand
/// gets a row of `channels` for each, which must be whole vectors.
Code sums_transform(const WinogradAxes& axes, Int channels, Int product_stride,
                    const Target& target);

/// The epilogue alone, on the sums of one output. They lie at `products`, in whole vectors.
Code output_epilogue(Int channels, const Epilogue& epilogue, const Target& target);

}  // namespace tfc::jit
