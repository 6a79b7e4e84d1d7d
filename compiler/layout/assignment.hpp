// Chooses each step's kernel and each value's layout, for the whole graph at once.
#pragma once

#include "compiler/layout/schedule.hpp"

namespace tfc {

/// One way to run a step.
struct Candidate {
  /// With its layouts.
  Step step;
  /// No kernel for a view.
  Choice choice;
};

/// The best candidate of each step: first the fewest reorders, then the least cost.
std::vector<Candidate> assign_layouts(const Graph& graph, const std::vector<BoundStep>& steps,
                                      const CompileOptions& options);

/// Gives each value its slots, and adds the reorders and the copies to the outputs.
Schedule make_schedule(const Graph& graph, const std::vector<BoundStep>& steps,
                       const std::vector<Candidate>& picks);

/// Lets producers write into their concats and readers read in place of a slice, where that costs
/// less than the copy.
void alias_parts(Schedule& schedule, const CompileOptions& options);

/// Puts each loop's body, as `schedule_of` makes it, in the loop's place.
void expand_loops(Schedule& schedule, const std::function<Schedule(const Graph&)>& schedule_of);

/// Replaces the candidates' estimated costs by measured ones.
void measure_costs(std::vector<Candidate>& candidates, const CompileOptions& options,
                   bool weights_are_cold);

}  // namespace tfc
