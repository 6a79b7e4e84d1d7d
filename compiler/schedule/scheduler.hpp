// Makes a schedule of steps whose kernels and layouts have been chosen.
#pragma once

#include "compiler/layout/assignment.hpp"
#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// Gives each value its slots, and adds the reorders and the copies to the outputs.
Schedule make_schedule(const Graph& graph, const std::vector<BoundStep>& steps,
                       const std::vector<Candidate>& picks);

}  // namespace tfc
