#include "kernels/jit/generate/interleaved_quads.hpp"

#include <array>
#include <utility>

#include "kernels/jit/plan/interleaved_row.hpp"

namespace tfc::jit {
namespace {

/// Above the sums it has two registers for pairs of pixels, a spare one, and then the weights.
class InterleavedQuads {
 public:
  InterleavedQuads(Assembler& a, const InterleavedTile& tile)
      : a_(&a),
        tile_(tile),
        row_(tile.plan->geometry, tile.run.width),
        vectors_(ceil_div(tile.channels, a.lanes())),
        spare_(vectors_ * tile.run.width + 2) {}

  void emit() const {
    std::array pairs = {Vec(spare_.number - 2), Vec(spare_.number - 1)};
    load_weights();
    shift_weights();
    for (const InterleavedRow::Quad& quad : row_.quads) {
      quad.continues ? std::swap(pairs[0], pairs[1]) : load_pair(pairs[0], quad.pairs[0]);
      load_pair(pairs[1], quad.pairs[1]);
      for (Int vector = 0; vector < vectors_; ++vector) {
        a_->interleave(spare_, pairs[0], pairs[1], 2, vector);
        for (const QuadProduct& product : quad.products) {
          a_->multiply_add_quads(Vec(vector * tile_.run.width + product.pixel), spare_,
                                 weights(product.rotation, product.taps, vector));
        }
      }
    }
  }

 private:
  Vec weights(Int shift, Int quad, Int vector) const {
    return Vec(spare_.number + 1 + (shift * row_.quads_of_taps[0] + quad) * vectors_ + vector);
  }

  void load_weights() const {
    for (Int quad = 0; quad < row_.quads_of_taps[0]; ++quad) {
      for (Int vector = 0; vector < vectors_; ++vector) {
        const Int number = quad * tile_.plan->tile_vectors() + vector;
        a_->load_vector(weights(0, quad, vector), at(tile_.weights, number * a_->vector_bytes()));
      }
    }
  }

  /// Each tap moves up by a byte, and so the last of a quad moves into the next quad.
  void shift_weights() const {
    using enum Opcode;
    constexpr Int kByteBits = 8;
    for (Int quad = 0; quad < row_.quads_of_taps[1]; ++quad) {
      const bool has_own_taps = quad < row_.quads_of_taps[0];
      for (Int vector = 0; vector < vectors_; ++vector) {
        const Vec shifted = weights(1, quad, vector);
        if (has_own_taps)
          a_->apply(kShiftLeft, shifted, {.a = weights(0, quad, vector), .immediate = kByteBits});
        if (quad == 0) continue;
        a_->apply(kShiftRight, has_own_taps ? spare_ : shifted,
                  {.a = weights(0, quad - 1, vector), .immediate = (kTapsPerQuad - 1) * kByteBits});
        if (has_own_taps) a_->apply(kOr, shifted, {shifted, spare_});
      }
    }
  }

  void load_pixel(Vec to, Int source) const {
    const RowGeometry& geometry = tile_.plan->geometry;
    if (Interval{.end = geometry.input_pixels}.contains(tile_.run.first_pixel * geometry.stride +
                                                        source))
      return a_->load_bytes(to, at(tile_.input, source * tile_.plan->input.strides[2]),
                            tile_.channels);
    geometry.reads_padding ? a_->load_bytes(to, at(tile_.padding), tile_.channels) : a_->set(to, 0);
  }

  /// A pixel that is left out may be anything, and so is not loaded.
  void load_pair(Vec to, const InterleavedRow::Pair& pair) const {
    const auto& [first, second] = pair;
    if (first) load_pixel(to, *first);
    if (second) load_pixel(spare_, *second);
    if (first || second) a_->interleave(to, first ? to : spare_, second ? spare_ : to, 1, 0);
  }

  Assembler* a_;
  InterleavedTile tile_;
  InterleavedRow row_;
  Int vectors_;
  Vec spare_;
};

}  // namespace

void emit_interleaved_quads(Assembler& a, const InterleavedTile& tile) {
  InterleavedQuads(a, tile).emit();
}

}  // namespace tfc::jit
