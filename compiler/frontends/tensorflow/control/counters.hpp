// Finds a loop's counters, and the limits that its test puts on them.
#pragma once

#include "compiler/build/control/trip_count.hpp"
#include "compiler/frontends/tensorflow/control/lowerer.hpp"

namespace tfc::tf {

/// The loop's test must just have been lowered, on the variables' `first` values.
/// The loop is known to run at most `most_iterations` times.
TripCount trip_count_of(const Lowerer& lowerer, const LoopFrame& loop, const Flows& first,
                        double most_iterations);

}  // namespace tfc::tf
