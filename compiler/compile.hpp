// From graphs to a plan.
#pragma once

#include "compiler/contract/compiled_plan.hpp"
#include "compiler/contract/options.hpp"
#include "compiler/ir/named_graph.hpp"

namespace tfc {

/// The names of the passes that `CompileOptions::after_pass` may be told, in their order.
std::vector<std::string> pass_names();

/// A plan with an entry for each graph, in a variant for each target. The same graphs and options
/// give the same bytes, unless the options ask for tuning or let the plan depend on the host.
CompiledPlan compile(std::vector<NamedGraph> graphs, const CompileOptions& options);

}  // namespace tfc
