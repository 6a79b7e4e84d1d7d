// The time of each step of a plan.
#pragma once

#include <chrono>

#include "runtime/run/executor.hpp"
#include "tools/messages/json.hpp"

namespace tfc {

template <class Action>
double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The least of the values that more than `share` of them do not exceed.
double quantile(std::vector<double> values, double share);
inline double median(const std::vector<double>& values) { return quantile(values, 0.5); }

/// For each kernel step in order: its op, kernel, tensors, nodes, median time in a run, and
/// GFLOP/s.
Json profile_of(Executor& executor, std::size_t runs);

/// The runs and their steps in the Trace Event format, which Perfetto opens. Within a run the steps
/// are laid end to end, so one in a loop appears once, with the time of all its iterations.
Json trace_of(Executor& executor, std::size_t runs);

}  // namespace tfc
