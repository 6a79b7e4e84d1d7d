// Chooses each step's kernel and each value's layout, for the whole graph at once.
#pragma once

#include "compiler/fusion/bound_step.hpp"

namespace tfc {

/// One way to run a step.
struct Candidate {
  /// With its layouts.
  SymbolicStep step;
  /// No kernel for a view.
  Choice choice;
};

/// The best candidate of each step: first the fewest reorders, then the least cost.
std::vector<Candidate> assign_layouts(const Graph& graph, const std::vector<BoundStep>& steps,
                                      const CompileOptions& options);

/// Replaces the candidates' estimated costs by measured ones.
void measure_costs(std::vector<Candidate>& candidates, const CompileOptions& options,
                   bool weights_are_cold);

}  // namespace tfc
