// Writes a schedule as an entry of a plan.
#pragma once

#include "compiler/emit/weights.hpp"
#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// Adds the entry for a scheduled graph to `plan`, with its state. Its weights go into `weights`.
Entry& emit_entry(const Graph& graph, Schedule schedule, const CompileOptions& options,
                  StoredPlan& plan, WeightPool& weights);

}  // namespace tfc
