// The order in which a depthwise tile of bytes takes its input pixels into a quad, and the dot
// products that each one completes.
#pragma once

#include <span>

#include "kernels/jit/plan/row.hpp"

namespace tfc::jit {

inline constexpr Int kTapsPerQuad = 4;

/// Output `pixel` gains the product with quad number `taps` of the filter's row, whose first tap
/// must be rotated to byte `rotation`.
struct QuadProduct {
  Int pixel = 0;
  Int taps = 0;
  Int rotation = 0;
};

/// Input pixel `source`, counted from the tile's first, goes into byte `position`.
struct QuadInsert {
  Int source = 0;
  Int position = 0;
  Vector<QuadProduct> products;
};

/// For a tile of `width` pixels. The row has two or more taps, whose sources rise evenly.
Vector<QuadInsert> quad_inserts(const RowGeometry& row, Int width);

bool uses_rotation(std::span<const QuadInsert> inserts, Int taps, Int rotation);

}  // namespace tfc::jit
