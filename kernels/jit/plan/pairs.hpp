// Winograd's inner product, which trades a third of a product's multiplications for additions:
//
//     x0 w0 + x1 w1 = (x0 + w1)(x1 + w0) - x0 x1 - w0 w1
//                   = (x0 - w1)(w0 - x1) + x0 x1 + w0 w1
//
// The last two terms are the row's and the column's, so each is summed only once. Pairs take the
// two forms in turn, and so those terms cancel even if all inputs have one sign.
//
// The depth is a few plain channels and then three thirds. Channel i of the first third pairs with
// channel i of the second, and the last third is multiplied plainly. That keeps two add pipes as
// busy as two multipliers.
#pragma once

#include "support/integers.hpp"

namespace tfc::jit {

/// A round takes two channels of each third: a pair of each form, and two plain ones.
inline constexpr Int kChannelsPerRound = 6;

struct Thirds {
  Int rounds;
  /// The channels of one third, and those before the first.
  Int size;
  Int rest;

  explicit Thirds(Int depth)
      : rounds(depth / kChannelsPerRound), size(2 * rounds), rest(depth % kChannelsPerRound) {}
};

/// Follows the channels of each input row. All rows of a tile are paired, or none is.
struct RowNote {
  /// Either is all the rounds, and the other 0.
  Int paired_rounds;
  Int plain_rounds;
  /// Each sum starts as `row_term` plus `column_share` times its column's term.
  float row_term;
  float column_share;
  /// The row has been multiplied by `scale`, which gives it the size of the weights' columns. The
  /// sums are multiplied by `inverse_scale`. Both are powers of two.
  float scale;
  float inverse_scale;
  /// Sums over the row before it was scaled.
  float squares;
  float magnitudes;
};

/// From the start of a row to its note.
inline Int offset_of_note(Int depth) {
  return round_up(depth * Int{sizeof(float)}, Int{alignof(RowNote)});
}

/// The registers that a tile needs besides its sums: two rows of weights, two inputs, two factors.
inline Int registers_for_pairs(Int vectors) { return 2 * vectors + 4; }

}  // namespace tfc::jit
