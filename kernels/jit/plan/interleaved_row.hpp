// How a depthwise tile of bytes makes quads by interleaving its input pixels, and the dot products
// that each quad takes part in.
//
// Two pixels make a pair, and two pairs a quad. Quads start only at every other pixel, so that two
// of them share a pair. An output whose taps start in between has its weights shifted by a byte.
#pragma once

#include <array>
#include <optional>

#include "kernels/jit/plan/quad_order.hpp"
#include "kernels/jit/plan/row.hpp"

namespace tfc::jit {

struct InterleavedRow {
  /// Input pixels, counted from the tile's first. One that meets only weights of 0 is left out.
  using Pair = std::array<std::optional<Int>, 2>;

  struct Quad {
    std::array<Pair, 2> pairs;
    /// Whether its first pair is the second of the quad before it.
    bool continues = false;
    /// A product's rotation is the shift of its weights, 0 or 1.
    Vector<QuadProduct> products;
  };

  Vector<Quad> quads;
  /// The quads of weights for each shift. There are none for a shift that no output has.
  std::array<Int, 2> quads_of_taps{};

  /// For a tile of `width` pixels. The row has two or more taps, whose sources rise evenly.
  InterleavedRow(const RowGeometry& row, Int width);

  Int forms_of_taps() const { return quads_of_taps[0] + quads_of_taps[1]; }
};

}  // namespace tfc::jit
