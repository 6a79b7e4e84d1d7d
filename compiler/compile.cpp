#include "compiler/compile.hpp"

#include "compiler/emit/entry.hpp"
#include "compiler/fusion/fusion.hpp"
#include "compiler/ir/verifier.hpp"
#include "compiler/layout/assignment.hpp"
#include "compiler/rewrite/rules.hpp"
#include "compiler/schedule/aliasing.hpp"
#include "compiler/schedule/loops.hpp"
#include "compiler/schedule/scheduler.hpp"
#include "compiler/schedule/state.hpp"
#include "compiler/schedule/verifier.hpp"
#include "kernels/stored_target.hpp"

namespace tfc {
namespace {

constexpr std::string_view kImport = "import";

/// It spreads infinities as Winograd's method does, and needs plain layouts and our own kernels.
bool may_fill_vectors(const CompileOptions& options) {
  return options.optimizes && options.allows_winograd && options.layout != LayoutPolicy::kBlocked &&
         options.onednn != OnednnPolicy::kAlways;
}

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

std::vector<std::string> pass_names() {
  std::vector<std::string> names = rewrite_names();
  names.emplace(names.begin(), kImport);
  return names;
}

void CompiledPlan::write(const std::string& path) const {
  const Buffer prefix = plan_file_prefix(plan, weights.bytes());
  write_atomically(path, std::array<Bytes, 2>{prefix.bytes(), weights.bytes()});
}

CompiledPlan compile(std::vector<NamedGraph> graphs, const CompileOptions& options) {
  CompiledPlan compiled;
  compiled.plan.compiler_version = TFC_VERSION;
  store_target(options.target, compiled.plan);
  WeightPool weights;
  for (NamedGraph& entry : graphs) {
    Graph graph = std::move(entry.graph);
    verify(graph);
    if (options.after_pass) options.after_pass(kImport, graph);
    for (ValueId id = 0; id < graph.mark().values; ++id)
      weights.note_dtype(graph.value(id).type.dtype);
    options.progress("Rewriting", 0);
    if (options.optimizes) rewrite(graph, options.after_pass);
    if (may_fill_vectors(options)) {
      fill_vectors(graph, options.target.lanes());
      verify(graph);
    }
    Schedule schedule = schedule_of(graph, options);
    verify(graph, schedule);
    emit_entry(graph, std::move(schedule), options, compiled.plan, weights).name = entry.name;
  }
  compiled.weights = weights.pack(options);
  return compiled;
}

}  // namespace tfc
