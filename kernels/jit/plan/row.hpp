// One output row of a convolution, a pooling or a matrix product, cut into register tiles.
#pragma once

#include <algorithm>

#include "support/integers.hpp"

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

  /// A row in which each pixel reads the input pixel of the same number.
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

}  // namespace tfc::jit
