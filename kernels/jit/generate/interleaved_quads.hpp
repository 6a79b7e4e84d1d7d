// The products of a depthwise tile of bytes with one row of its filter, by `Quads::kInterleaved`.
#pragma once

#include "kernels/jit/generate/assembler.hpp"
#include "kernels/jit/plan/channel_plan.hpp"

namespace tfc::jit {

/// Its sums lie in the first registers, vector by vector.
struct InterleavedTile {
  const ChannelPlan* plan = nullptr;
  TileRun run;
  Int channels = 1;
  /// These point at the tile's channels: of its first pixel, of the row's taps, and of the padding.
  Ptr input;
  Ptr weights;
  Ptr padding;
};

/// Overwrites the registers above the sums.
void emit_interleaved_quads(Assembler& a, const InterleavedTile& tile);

}  // namespace tfc::jit
