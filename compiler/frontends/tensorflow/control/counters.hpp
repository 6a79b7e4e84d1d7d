// What a loop's counters tell of how often it runs, and so of how far its values can grow.
#pragma once

#include "compiler/frontends/tensorflow/control/lowerer.hpp"

namespace tfc::tf {

struct Counters {
  /// The most times that the body runs, if a counter is tested against a limit that has a bound.
  std::optional<double> most_iterations;
  /// Then, by their variables' numbers, what the counters can be in the body and after the loop.
  std::map<Int, ValueRange> within;
  std::map<Int, ValueRange> after;

  /// The loop's test must just have been lowered, on the variables' `first` values.
  static Counters of(const Lowerer& lowerer, const LoopFrame& loop, const Flows& first);
};

}  // namespace tfc::tf
