// Completes a model's configuration from its plan, and checks that the two agree.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "triton/served_port.hpp"

namespace tfc::triton {

/// What the configuration must agree with.
struct PlannedEntry {
  std::vector<PortInfo> inputs;
  std::vector<PortInfo> outputs;
  bool has_state = false;
  bool has_independent_rows = false;
  /// Whether the plan itself demands equal first dimensions of all inputs, as Triton's batch does.
  bool has_one_first_dimension = false;
};

struct ServedEntry {
  std::vector<ServedPort> inputs;
  /// Those that the configuration lists.
  std::vector<ServedPort> outputs;
  /// Whether the first dimension of every port is Triton's batch.
  bool is_batched = false;
};

/// Adds what the configuration leaves out: ports, the greatest batch and a scheduler.
void complete(nlohmann::json& config, const PlannedEntry& entry);

/// Fails, with the reason, if the configuration contradicts the plan.
ServedEntry served_entry(const nlohmann::json& config, const PlannedEntry& entry);

}  // namespace tfc::triton
