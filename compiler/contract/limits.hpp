// What the compiler refuses as too large. Each is far above what real models need.
#pragma once

#include "support/failure.hpp"
#include "support/integers.hpp"

namespace tfc {

/// Of a model with its functions inlined.
inline constexpr Int kMaxNodes = 1'000'000;
/// A node in a loop may be lowered several times. One with many edges counts as several.
inline constexpr Int kMaxLoweredNodes = 2 * kMaxNodes;
inline constexpr Int kEdgesPerNode = 8;
/// Of all those nodes' names, which grow with the depth of calls.
inline constexpr Int kMaxNameBytes = Int{1} << 28;
inline constexpr Int kMaxCallDepth = 64;
/// Of the conditions that a node runs under. A Case adds one for each of its branches.
inline constexpr Int kMaxBranchDepth = 256;
/// Of the constants that are made at compile time, beyond a multiple of those that are stored.
inline constexpr Int kMaxFoldedBytes = Int{1} << 30;
inline constexpr Int kFoldedBytesPerStoredByte = 16;
/// Longer work on constants is left to the run.
inline constexpr double kMaxFoldedFlops = 1e9;
/// Of a stream: the items of a frame, of a history and of a delay. Places among them are int32.
inline constexpr Int kMaxStreamItems = Int{1} << 24;
inline constexpr Int kMaxArenaBytes = Int{1} << 38;

inline void check_limit(Int amount, Int limit, std::string_view what) {
  if (amount <= limit) return;
  fail(Cause::kOverLimit,
       "the model is over the limit of {} {}; use smaller shapes or a lower --bound, or cut it "
       "into parts with "
       "--input and --output",
       limit, what);
}

}  // namespace tfc
