// The transforms of one Winograd tile, for all its channels. Exact ones take bytes to words, and
// their products' sums of 32 bits to the very integers of a direct convolution.
#pragma once

#include "kernels/jit/codegen/code.hpp"
#include "kernels/jit/codegen/lowering.hpp"
#include "kernels/jit/codegen/winograd_matrices.hpp"

namespace tfc::jit {

/// Depth, height and width. The cells and the products of a tile are numbered in row-major order.
using WinogradAxes = std::array<WinogradAxis, 3>;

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
};

/// From cells to products that lie `product_stride` bytes apart. It writes whole vectors, and an
/// exact one needs channels enough for a vector of words.
Code input_transform(const WinogradAxes& axes, Int channels, Int product_stride,
                     const Target& target);

/// From products to the first `outputs` cells along each axis, through the epilogue.
Code output_transform(const WinogradAxes& axes, const std::array<Int, 3>& outputs, Int channels,
                      Int product_stride, const Epilogue& epilogue, const Target& target);

}  // namespace tfc::jit
