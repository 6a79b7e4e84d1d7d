// Every pass that changes a graph, in order.
#pragma once

#include "compiler/contract/compiled_plan.hpp"
#include "compiler/contract/options.hpp"
#include "compiler/ir/named_graph.hpp"

namespace tfc {

/// Runs the passes that the options ask for and all variants share, with the verifier after each.
/// The report is there if the precision is reduced.
std::optional<PrecisionReport> run_shared_passes(Graph& graph, const Samples& samples,
                                                 const CompileOptions& options);

/// After those, whether the graphs are worth a variant that takes Winograd's inner product. If so,
/// they are changed to suit it, for all variants, so that these share their weights.
bool prepare_for_pairs(std::vector<NamedGraph>& graphs, const CompileOptions& options);

/// Runs the rest, for the one target of the options.
void run_variant_passes(Graph& graph, const CompileOptions& options);

/// The plan of a graph that has had the shared passes, for running it on samples.
CompiledPlan trial_plan(Graph graph, const CompileOptions& options);

/// Runs only the passes that need no options, as on a loop's body.
void rewrite(Graph& graph);

std::vector<std::string> pipeline_names();

}  // namespace tfc
