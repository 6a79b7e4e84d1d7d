#include "compiler/compile.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/emit/entry.hpp"
#include "compiler/fusion/fusion.hpp"
#include "compiler/ir/row_independence.hpp"
#include "compiler/ir/verifier.hpp"
#include "compiler/layout/assignment.hpp"
#include "compiler/precision/finite_checks.hpp"
#include "compiler/precision/kept_products.hpp"
#include "compiler/precision/passes.hpp"
#include "compiler/rewrite/rules.hpp"
#include "compiler/schedule/aliasing.hpp"
#include "compiler/schedule/loops.hpp"
#include "compiler/schedule/scheduler.hpp"
#include "compiler/schedule/state.hpp"
#include "compiler/schedule/verifier.hpp"
#include "kernels/machine/stored_target.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr std::string_view kImport = "import";
constexpr std::string_view kPrecision = "precision";

/// It needs plain layouts and our own kernels.
bool may_fill_vectors(const CompileOptions& options) {
  return options.optimizes && options.layout != LayoutPolicy::kBlocked &&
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

/// Makes the entries of a plan from graphs whose rewrites are done.
class PlanWriter {
 public:
  explicit PlanWriter(const CompileOptions& options) : options_(&options) {
    compiled_.plan.compiler_version = TFC_VERSION;
  }

  /// Weights may then be stored in the 16-bit dtypes that the model itself has.
  void note_dtypes(const Graph& model) {
    for (ValueId id = 0; id < model.mark().values; ++id)
      weights_.note_dtype(model.value(id).type.dtype);
  }

  Entry& add(const std::string& name, const Graph& graph) {
    verify(graph);
    Schedule schedule = schedule_of(graph, *options_);
    verify(graph, schedule);
    Entry& entry = emit_entry(graph, std::move(schedule), *options_, compiled_.plan, weights_);
    entry.name = name;
    entry.has_independent_rows = has_independent_rows(graph);
    return entry;
  }

  CompiledPlan finish() {
    Target target = options_->target;
    target.isa = needed_isa(target.isa, compiled_.plan);
    store_target(target, compiled_.plan);
    compiled_.weights = weights_.pack(*options_);
    return std::move(compiled_);
  }

 private:
  const CompileOptions* options_;
  CompiledPlan compiled_;
  WeightPool weights_;
};

void optimize(Graph& graph, const CompileOptions& options) {
  options.progress("Rewriting", 0);
  rewrite(graph, options.after_pass);
  // A floor would keep a pool in float32.
  if (options.precision != Precision::kFloat32) apply_rules(graph, {drop_pool_floor});
  if (may_fill_vectors(options)) fill_vectors(graph, options.target.lanes());
  narrow_integer_products(graph, options);
}

PrecisionReport reduce(Graph& graph, const Samples& samples, const CompileOptions& options) {
  CompileOptions quiet = options;
  quiet.progress = CompileOptions().progress;
  quiet.tunes = false;
  const auto finished = [&](Graph reduced) {
    if (options.optimizes) apply_rules(reduced, {widen_constants});
    return reduced;
  };
  PrecisionReport report = reduce_precision(graph, samples, options, [&](Graph trial) {
    PlanWriter writer(quiet);
    writer.add("trial", finished(without_finite_checks(std::move(trial))));
    return writer.finish();
  });
  graph = finished(std::move(graph));
  if (options.after_pass) options.after_pass(kPrecision, graph);
  return report;
}

void record_errors(const PrecisionReport& report, std::vector<std::unique_ptr<StoredStep>>& steps) {
  for (const auto& step : steps) {
    double noise = 0;
    for (const ErrorSource& source : report.sources) {
      if (source.is_product && !source.is_promoted &&
          std::ranges::contains(step->nodes, source.node))
        noise += source.own_error * source.own_error;
    }
    const auto is_reduced = [](const auto& operation) {
      return Op(operation->op).sums() != Sums::Alike;
    };
    if (std::ranges::any_of(step->ops, is_reduced))
      step->error = static_cast<float>(std::sqrt(noise));
  }
}

}  // namespace

std::vector<std::string> pass_names() {
  std::vector<std::string> names = rewrite_names();
  names.emplace(names.begin(), kImport);
  names.emplace_back(kPrecision);
  return names;
}

void CompiledPlan::write(const std::string& path) const {
  const Buffer prefix = plan_file_prefix(plan, weights.bytes());
  write_atomically(path, std::array<Bytes, 2>{prefix.bytes(), weights.bytes()});
}

CompiledPlan compile(std::vector<NamedGraph> graphs, const CompileOptions& options) {
  const bool reduces = options.precision != Precision::kFloat32;
  if (reduces) check_kept_nodes(graphs, options.kept_nodes);
  PlanWriter writer(options);
  std::vector<PrecisionReport> reports;
  for (NamedGraph& entry : graphs) {
    Graph graph = std::move(entry.graph);
    verify(graph);
    if (options.after_pass) options.after_pass(kImport, graph);
    writer.note_dtypes(graph);
    if (options.optimizes) optimize(graph, options);
    if (reduces) {
      const auto reduced = [&] { return reduce(graph, entry.samples, options); };
      const auto place = [&] { return text("entry '{}'", entry.name); };
      reports.push_back(graphs.size() > 1 ? in_context(place, reduced) : reduced());
    }
    Entry& added = writer.add(entry.name, graph);
    if (reduces) record_errors(reports.back(), added.steps);
  }
  CompiledPlan compiled = writer.finish();
  compiled.reports = std::move(reports);
  return compiled;
}

}  // namespace tfc
