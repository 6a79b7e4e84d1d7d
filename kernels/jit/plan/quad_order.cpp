#include "kernels/jit/plan/quad_order.hpp"

#include <utility>

namespace tfc::jit {

Vector<QuadInsert> quad_inserts(const RowGeometry& row, Int width) {
  const Int taps = std::ssize(row.taps);
  const Int dilation = row.taps[1].source - row.taps[0].source;
  // An output reads only pixels of one remainder by the dilation, so those follow each other.
  Map<std::pair<Int, Int>, QuadInsert> ordered;
  for (Int pixel = 0; pixel < width; ++pixel) {
    const Int start = pixel * row.stride;
    for (Int tap = 0; tap < taps; ++tap) {
      const Int place = start / dilation + tap;
      QuadInsert& insert = ordered[{start % dilation, place}];
      insert.source = start + row.taps[tap].source;
      insert.position = place % kTapsPerQuad;
      if (tap % kTapsPerQuad != kTapsPerQuad - 1 && tap != taps - 1) continue;
      insert.products.push_back({.pixel = pixel,
                                 .taps = tap / kTapsPerQuad,
                                 .rotation = start / dilation % kTapsPerQuad});
    }
  }
  Vector<QuadInsert> inserts;
  for (auto& [place, insert] : ordered) inserts.push_back(std::move(insert));
  return inserts;
}

bool uses_rotation(std::span<const QuadInsert> inserts, Int taps, Int rotation) {
  return std::ranges::any_of(inserts, [&](const QuadInsert& insert) {
    return std::ranges::any_of(insert.products, [&](const QuadProduct& product) {
      return product.taps == taps && product.rotation == rotation;
    });
  });
}

}  // namespace tfc::jit
