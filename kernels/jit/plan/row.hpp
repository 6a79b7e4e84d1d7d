// One output row of a convolution, a pooling or a matrix product, cut into register tiles.
#pragma once

#include "kernels/jit/plan/program_builder.hpp"

namespace tfc::jit {

/// Output pixel p reads input pixel p * stride + source, if that exists.
struct ColumnTap {
  Int source = 0;
  Int weights = 0;  ///< Elements from the row tap's weights.
};

struct RowGeometry {
  Int pixels = 1;
  Int input_pixels = 1;
  Int stride = 1;
  Vector<ColumnTap> taps;
  /// Whether a tap beyond the input reads a pixel of padding, or is skipped.
  bool reads_padding = false;

  /// Each pixel reads its own.
  static RowGeometry pointwise(Int pixels) {
    return {.pixels = pixels, .input_pixels = pixels, .taps = {{}}};
  }

  bool reads(Int pixel, const ColumnTap& tap) const {
    return Interval{.end = input_pixels}.contains(pixel * stride + tap.source);
  }
  /// The taps' sources rise or fall, so the outer two tell.
  bool reads_all(Int pixel) const {
    return taps.empty() || (reads(pixel, taps.front()) && reads(pixel, taps.back()));
  }
  /// How many taps of `pixel` lie on the input.
  Int cells(Int pixel) const;
};

/// Pixels cut into the fewest tiles of at most a given width. The first are one wider than the
/// rest.
struct Tiling {
  Int tiles = 1;
  Int width = 1;
  Int wide_tiles = 1;

  Tiling() = default;
  Tiling(Int pixels, Int max_width);
  Int first_pixel(Int tile) const { return tile * width - std::max<Int>(tile - wide_tiles, 0); }
  Interval pixels(Interval range) const {
    return {.begin = first_pixel(range.begin), .end = first_pixel(range.end)};
  }
};

/// Adjacent tiles that share their code.
struct TileRun {
  Int first_tile = 0;
  Int first_pixel = 0;
  Int width = 0;
  Int count = 0;
};

/// A tile with a tap beyond the input is a run of its own.
Vector<TileRun> tile_runs(const RowGeometry& geometry, const Tiling& tiling);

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
  /// Of a filter with a mask: the panel's first weight, and the panel's part of the mask.
  const std::byte* panel_weights;
  const std::byte* panel_mask;
  // The row routines set the rest.
  /// For each run, the tiles to compute; and the bytes from the taps' inputs to the first tile's.
  const Int* tile_counts;
  Int input_offset;
  const void* prefetch;
  Int prefetch_step;
  float rows;  ///< `tap_count`, for an average.
};

}  // namespace tfc::jit
