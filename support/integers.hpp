// Integers, lists and intervals of them, and their divisions.
#pragma once

#include <cstdint>

#include "support/memory.hpp"

namespace tfc {

/// Counts, extents, strides and offsets. Signed, so that differences need no care.
using Int = std::int64_t;
using Ints = Vector<Int>;

/// The quotient rounded towards minus infinity, for a positive divisor.
constexpr Int floor_div(Int value, Int divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// The quotient rounded towards plus infinity, for a positive divisor.
constexpr Int ceil_div(Int value, Int divisor) { return -floor_div(-value, divisor); }

constexpr Int round_up(Int value, Int multiple) { return ceil_div(value, multiple) * multiple; }

/// Of two values that are not negative.
constexpr Int saturating_sum(Int a, Int b) { return a > INT64_MAX - b ? INT64_MAX : a + b; }

/// The half-open range of integers from `begin` to `end`.
struct Interval {
  Int begin = 0;
  Int end = 0;

  constexpr Int size() const { return end > begin ? end - begin : 0; }
  constexpr bool contains(Int value) const { return begin <= value && value < end; }
  constexpr bool operator==(const Interval&) const = default;
};

/// Part number `part` when `total` items are cut into `parts` nearly equal runs.
constexpr Interval share_of(Int total, Int parts, Int part) {
  return {.begin = total * part / parts, .end = total * (part + 1) / parts};
}

}  // namespace tfc
