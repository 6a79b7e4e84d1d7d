// How a window that treats each channel alone (a depthwise convolution or a pooling) cuts an output
// row into tiles, and what that costs.
#pragma once

#include "kernels/jit/plan/epilogue.hpp"
#include "kernels/jit/plan/quad_order.hpp"
#include "kernels/jit/plan/row.hpp"

namespace tfc::jit {

struct ChannelPlan {
  /// kMaxOfBytes has four channels in a lane, which its accesses take for one of 32 bits.
  /// kMultiplyQuads has four pixels of bytes in a lane, and takes as many column taps at once.
  /// kMultiplyInterleaved does the same with `Quads::kInterleaved`, for two vectors of channels.
  enum class Kind : std::uint8_t {
    kMultiply,
    kMultiplyQuads,
    kMultiplyInterleaved,
    kMax,
    kMaxOfBytes,
    kAverage
  };

  Kind kind = Kind::kMultiply;
  RowGeometry geometry;
  /// The row stride of this access leads to what the next output row reads.
  Access input;
  DType weights = DType::F32;
  /// The lanes in use for each pixel of `geometry`.
  Int channels = 1;
  /// The column of the result at which the plan's pixels begin.
  Int first_column = 0;
  /// A pixel of `geometry` may stand for several adjacent ones. The code then repeats the weights
  /// across the lanes, and its caller the operands that are the same for all pixels.
  Int pixels_per_vector = 1;
  /// Elements from the weights of one tile's channels to those of the next.
  Int weights_per_tile = 0;
  /// What a maximum of floats starts from.
  float least = 0;
  Epilogue epilogue;

  bool sums_floats() const { return is_float(input.dtype); }
  bool has_weights() const { return kind <= Kind::kMultiplyInterleaved; }
  /// The fastest way to multiply a row of this many taps.
  Kind kind_of_product(Int taps, const Isa& isa) const;
  Int tile_vectors() const { return kind == Kind::kMultiplyInterleaved ? 2 : 1; }
  Int tile_channels(const Isa& isa) const { return tile_vectors() * isa.lanes(); }
  Int quads_of_taps() const { return ceil_div(std::ssize(geometry.taps), kTapsPerQuad); }
  /// A tile takes a long row of the filter in passes, since its weights must stay in registers.
  Int taps_per_pass(const Isa& isa) const;
  /// How many passes of the run share their code, in a loop. None do if a tap meets the padding.
  Int looped_passes(const TileRun& run, const Isa& isa) const;
  /// Whether the registers suffice and the code stays small.
  bool is_compact(const Isa& isa) const;
  Tiling tiling(const Isa& isa) const;
  double cycles(double row_taps, const Target& target) const;
};

}  // namespace tfc::jit
