#include "compiler/plan_writer.hpp"

#include "compiler/emit/entry.hpp"
#include "compiler/fusion/fusion.hpp"
#include "compiler/ir/row_independence.hpp"
#include "compiler/ir/verifier.hpp"
#include "compiler/layout/assignment.hpp"
#include "compiler/schedule/aliasing.hpp"
#include "compiler/schedule/loops.hpp"
#include "compiler/schedule/scheduler.hpp"
#include "compiler/schedule/state.hpp"
#include "compiler/schedule/verifier.hpp"
#include "kernels/machine/stored_target.hpp"

namespace tfc {
namespace {

Schedule schedule_of(const Graph& graph, const CompileOptions& options) {
  options.progress("Merging", 0);
  const std::vector<BoundStep> steps = fuse(graph, options);
  Schedule schedule = make_schedule(graph, steps, assign_layouts(graph, steps, options));
  if (options.optimizes) alias_parts(schedule, options);
  if (options.optimizes) update_rows_in_place(graph, schedule);
  commit_state(graph, schedule);
  expand_loops(schedule, [&](const Graph& body) { return schedule_of(body, options); });
  return schedule;
}

}  // namespace

void PlanWriter::note_dtypes(const Graph& model) {
  for (ValueId id = 0; id < model.mark().values; ++id)
    weights_.note_dtype(model.value(id).type.dtype);
}

Entry& PlanWriter::add(const std::string& name, const Graph& graph) {
  verify(graph);
  Schedule schedule = schedule_of(graph, *options_);
  verify(graph, schedule);
  Entry& entry = emit_entry(graph, std::move(schedule), *options_, compiled_.plan, weights_);
  entry.name = name;
  entry.has_independent_rows = has_independent_rows(graph);
  return entry;
}

CompiledPlan PlanWriter::finish() {
  Target target = options_->target;
  target.isa = needed_isa(target.isa, compiled_.plan);
  store_target(target, compiled_.plan);
  compiled_.weights = weights_.pack(*options_);
  return std::move(compiled_);
}

}  // namespace tfc
