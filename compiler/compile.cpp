#include "compiler/compile.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/ir/verifier.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/plan_writer.hpp"
#include "compiler/precision/kept_products.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr std::string_view kImport = "import";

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
  std::vector<std::string> names = pipeline_names();
  names.emplace(names.begin(), kImport);
  return names;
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
    const auto run = [&] { return run_pipeline(graph, entry.samples, options); };
    const auto place = [&] { return text("entry '{}'", entry.name); };
    const std::optional<PrecisionReport> report =
        reduces && graphs.size() > 1 ? in_context(place, run) : run();
    Entry& added = writer.add(entry.name, graph);
    if (report) record_errors(reports.emplace_back(*report), added.steps);
  }
  CompiledPlan compiled = writer.finish();
  compiled.reports = std::move(reports);
  return compiled;
}

}  // namespace tfc
