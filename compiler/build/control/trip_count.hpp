// What a loop's counters tell of how often it runs, and so of how far its values can grow.
#pragma once

#include <map>
#include <optional>

#include "compiler/build/scope/scope.hpp"

namespace tfc {

/// A value to which each iteration adds the same positive number.
struct LoopCounter {
  ValueRange start;
  Int increment = 1;
  /// A size that the test keeps the counter at or below, if there is one.
  std::optional<Dim> last;

  /// The most iterations that begin with the counter below `end`.
  double iterations_below(double end) const;
};

struct TripCount {
  /// The most times that the body runs. Nothing if that has no useful bound.
  std::optional<double> most_iterations;
  /// With such a bound: what each counter can be in the body, and after the loop.
  std::map<Int, ValueRange> within;
  std::map<Int, ValueRange> after;
  /// Sizes that counters do not exceed in the body.
  std::map<Int, Dim> lasts;
};

/// The least by which an iteration changes an extent from `current` to `next`, as long as the
/// extent is at least `first`.
Int least_gain(Int first, Dim current, Dim next);

/// The greatest value of `symbol` for which `goes_on` may hold. Nothing if that is its own bound.
std::optional<Int> last_value_that_goes_on(const Scope& scope, Expr goes_on, Dim symbol);

/// For a loop that runs at most `iterations` times. The counters have the numbers of its variables.
TripCount trip_count(double iterations, const std::map<Int, LoopCounter>& counters);

}  // namespace tfc
