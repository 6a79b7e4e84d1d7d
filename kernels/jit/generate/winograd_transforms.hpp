// The code that transforms one Winograd tile, for all its channels. An exact transform of the input
// makes words of bytes, and one of the output gives the very integers of a direct convolution.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/epilogue.hpp"
#include "kernels/jit/plan/winograd_matrices.hpp"

namespace tfc::jit {

struct TransformArguments {
  /// The operands of the output transform's epilogue, at the tile's first cell.
  Pointers operands;
  /// For the input transform, where each cell has its channels.
  const std::byte* const* cells;
  /// The channels of the first product.
  std::byte* products;
  /// Room for one vector per product.
  std::byte* workspace;
  /// The input transform of floats sets this. It misses no cell with a NaN or an outlier.
  bool may_have_outliers;
};

/// Transforms cells to products that lie `product_stride` bytes apart. The code writes whole
/// vectors, and an exact one needs channels enough for a vector of words.
Code input_transform(const WinogradAxes& axes, Int channels, Int product_stride,
                     const Target& target);

/// Transforms products to the first `outputs` cells along each axis, through the epilogue.
Code output_transform(const WinogradAxes& axes, const std::array<Int, 3>& outputs, Int channels,
                      Int product_stride, const Epilogue& epilogue, const Target& target);

/// Transforms products to the float32 sums of all a tile's outputs, with no epilogue. The first
/// operand gets a row of `channels` for each, which must be whole vectors.
Code sums_transform(const WinogradAxes& axes, Int channels, Int product_stride,
                    const Target& target);

/// The epilogue alone, on the sums of one output. They lie at `products`, in whole vectors.
Code output_epilogue(Int channels, const Epilogue& epilogue, const Target& target);

}  // namespace tfc::jit
