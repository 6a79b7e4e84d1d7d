#include "kernels/jit/plan/row.hpp"

#include <algorithm>

namespace tfc::jit {

Int RowGeometry::cells(Int pixel) const {
  if (reads_all(pixel)) return std::ssize(taps);
  return std::ranges::count_if(taps, [&](const ColumnTap& tap) { return reads(pixel, tap); });
}

Tiling::Tiling(Int pixels, Int max_width)
    : tiles(ceil_div(pixels, max_width)),
      width(ceil_div(pixels, tiles)),
      wide_tiles(pixels - tiles * (width - 1)) {}

Vector<TileRun> tile_runs(const RowGeometry& geometry, const Tiling& tiling) {
  Vector<TileRun> runs;
  bool extends = false;
  for (Int tile = 0; tile < tiling.tiles; ++tile) {
    const Interval pixels = tiling.pixels({.begin = tile, .end = tile + 1});
    const bool is_inside = geometry.reads_all(pixels.begin) && geometry.reads_all(pixels.end - 1);
    if (extends && is_inside && runs.back().width == pixels.size()) {
      ++runs.back().count;
    } else {
      runs.push_back(
          {.first_tile = tile, .first_pixel = pixels.begin, .width = pixels.size(), .count = 1});
    }
    extends = is_inside;
  }
  return runs;
}

}  // namespace tfc::jit
