// A model that Triton has loaded: its plan, and how its configuration serves that plan.
#pragma once

#include <chrono>

#include "triton/configuration.hpp"
#include "triton/parameters.hpp"

namespace tfc::triton {

/// How many sequences Triton keeps open on one instance, and how long it lets one lie idle.
struct SequenceLimits {
  std::size_t count = 0;
  std::chrono::microseconds idle_time{};
  /// How long it may hold a request back to fill a batch.
  std::chrono::microseconds queue_delay{};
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
  std::string name;
  bool has_had_an_instance = false;
};

/// Also completes the server's configuration of the model.
Model load_model(ModelHandle* handle);

/// Triton adds instances to a loaded model if only its instance_group has changed. Their threads
/// are then still those for the old count, and the log says so where that is slow.
void note_new_instance(Model& model);

}  // namespace tfc::triton
