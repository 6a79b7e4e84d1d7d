#include "compiler/compile.hpp"

#include "compiler/emit/entry.hpp"
#include "compiler/fusion/fusion.hpp"
#include "compiler/ir/verifier.hpp"
#include "compiler/layout/assignment.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

Entry compile_entry(Graph& graph, const CompileOptions& options, WeightPool& weights) {
  verify(graph);
  options.progress("Rewriting", 0);
  if (options.optimizes) rewrite(graph);
  options.progress("Merging", 0);
  const std::vector<BoundStep> steps = fuse(graph, options);
  Schedule schedule = make_schedule(graph, steps, assign_layouts(graph, steps, options));
  if (options.optimizes) alias_parts(schedule, options);
  return emit_entry(graph, schedule, options, weights);
}

}  // namespace

void CompiledPlan::write(const std::string& path) const {
  const Buffer prefix = plan_file_prefix(plan, weights.bytes());
  write_atomically(path, std::array<Bytes, 2>{prefix.bytes(), weights.bytes()});
}

CompiledPlan compile(std::vector<NamedGraph> graphs, const CompileOptions& options) {
  CompiledPlan compiled;
  compiled.plan.compiler_version = TFC_VERSION;
  compiled.plan.isa = options.target.isa == Isa::kAvx512 ? schema::Isa::Avx512 : schema::Isa::Avx2;
  compiled.plan.threads = options.target.threads;
  WeightPool weights;
  for (auto& [name, graph] : graphs) {
    compiled.plan.entries.push_back(
        std::make_unique<Entry>(compile_entry(graph, options, weights)));
    compiled.plan.entries.back()->name = name;
  }
  compiled.weights = weights.pack(options);
  return compiled;
}

}  // namespace tfc
