// The arguments of the code for one output row of a convolution, a pooling or a matrix product.
#pragma once

#include "kernels/jit/generate/code.hpp"

namespace tfc::jit {

/// One input row under the window, with the weights that go with it.
struct RowTap {
  const std::byte* input;
  const std::byte* weights;
};

/// Memory to pull into the cache while computing.
struct Prefetch {
  const void* address = nullptr;
  Int bytes = 0;

  Prefetch part(Int index, Int parts) const {
    if (bytes == 0 || parts == 1) return *this;
    return {.address = static_cast<const char*>(address) + bytes * index / parts,
            .bytes = bytes / parts};
  }
};

struct RowArguments {
  Pointers operands;
  const RowTap* taps;
  Int tap_count;
  /// The pixel that lies beyond the ends of a row, if the geometry has one.
  const std::byte* padding;
  /// Only for a filter with a mask: the panel's first weight, and the panel's part of the mask.
  const std::byte* panel_weights;
  const std::byte* panel_mask;
  /// Only for a plan that resumes: the sums so far, with a row of the panel's width for each pixel.
  const std::byte* earlier_sums;
  /// Only for a paired plan: the panel's `ColumnTerms`.
  const std::byte* column_terms;
  // MultiplyRow and ChannelRow set the rest.
  /// For each run, the tiles to compute; and the bytes from the taps' inputs to the first tile's.
  const Int* tile_counts;
  Int input_offset;
  const void* prefetch;
  Int prefetch_step;
  float rows;  ///< `tap_count`, for an average.
};

}  // namespace tfc::jit
