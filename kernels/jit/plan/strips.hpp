// How jit.narrow_matmul has its weights: in strips of 16 columns, each of which is contiguous. That
// is the same on every instruction set, so no variant of a plan has to pack them again.
#pragma once

#include <optional>

#include "kernels/jit/plan/multiplier.hpp"

namespace tfc::jit {

/// The most rows that are multiplied by the weights as those come from memory.
inline constexpr Int kMostStreamedRows = 4;

struct Strips {
  static constexpr Int kWidth = 16;

  DType dtype = DType::F16;
  /// The channels of a row of the input.
  Int depth = 1;
  /// That of the MatMul. It is 0 for weights that are floats.
  Int row_limit = 0;

  /// Nothing unless `product` multiplies rows of float32 by one constant matrix of 16-bit floats,
  /// or rounds them for one of integers.
  static std::optional<Strips> of(const Step& step, const Operation& product);

  bool is_int4() const;
  /// Of the rows as the code reads them, and of the weights once they are widened.
  Multiplier multiplier() const { return row_limit > 0 ? kWordMultiplier : Multiplier(); }
  /// With the channels that fill up the last step or block. A row must have zeros in those.
  Int padded_depth() const;
  Int steps() const { return padded_depth() / multiplier().depth(); }
  /// A round is what the code of a loop reads in one turn: a block of int4, or else a few steps.
  Int steps_per_round() const;
  Int round_bytes() const;
  /// Of one strip.
  Int bytes() const { return steps() * round_bytes() / steps_per_round(); }
  Layout packing(const Shape& weights) const;
  /// To widen one vector of one step, in multiply-adds of float32 vectors.
  double widening_cost() const;
};

}  // namespace tfc::jit
