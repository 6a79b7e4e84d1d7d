#pragma once

#include <chrono>

#include "triton/configuration.hpp"
#include "triton/parameters.hpp"

namespace tfc::triton {

/// How many sequences Triton keeps open on one instance, and how long it lets one lie idle.
struct SequenceLimits {
  std::size_t count = 0;
  std::chrono::microseconds idle_time{};
};

/// One version of a model. Its instances share it, and so one copy of the weights.
struct Model {
  Parameters parameters;
  Plan plan;
  ServedEntry entry;
  /// Whether the requests of a batch go through the plan in one run.
  bool joins_requests = false;
  /// Only for a plan with state.
  std::optional<SequenceLimits> sequences;
};

/// It also completes the server's configuration of the model.
Model load_model(ModelHandle* handle);

}  // namespace tfc::triton
