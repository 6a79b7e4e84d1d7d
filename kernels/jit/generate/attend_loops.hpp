// The two loops of attention for a few queries. They read the cache where it lies, and take their
// number of positions in each call.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/machine/target.hpp"

namespace tfc::jit {

/// The most queries that one loop serves.
inline constexpr Int kMostAttendingQueries = 4;

/// Rows of adjacent floats, one for each position.
struct CacheRows {
  Int width = 1;
  /// Floats from one row to the next.
  Int pitch = 0;
};

struct AttendShape {
  Int queries = 1;
  CacheRows keys;
  CacheRows values;
  /// A bundle is the heads whose rows lie side by side. Each head prefetches a contiguous piece of
  /// the bundle's memory and not its own rows, since memory is faster when it is read in order.
  Int bundle = 1;
  /// Floats from one query's channels, scores or sums to the next one's.
  Int query_pitch = 0;
  Int score_pitch = 0;
  Int sum_pitch = 0;
};

struct AttendArguments {
  /// The queries, or the sums.
  const std::byte* own;
  std::byte* scores;
  /// The keys, or the values.
  const std::byte* cache;
  /// As many rows again, to be prefetched. In a bundle they have no gaps.
  const std::byte* next;
  Int positions;
};

/// score[query][position] = the dot product of the query and that position's key
Code scoring_code(const AttendShape& shape, const Target& target);
/// sum[query] += the sum over the positions of score[query][position] * that position's value
Code weighing_code(const AttendShape& shape, const Target& target);

}  // namespace tfc::jit
