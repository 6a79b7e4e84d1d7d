#pragma once

#include "compiler/emit/weights.hpp"
#include "compiler/layout/schedule.hpp"

namespace tfc {

/// The plan's entry for a scheduled graph. Its weights go into `weights`.
Entry emit_entry(const Graph& graph, const Schedule& schedule, const CompileOptions& options,
                 WeightPool& weights);

}  // namespace tfc
