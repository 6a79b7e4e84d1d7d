#include "compiler/compile.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/ir/verifier.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/plan_writer.hpp"
#include "compiler/precision/kept_products.hpp"
#include "compiler/variants.hpp"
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

CompiledPlan compile(std::vector<NamedGraph> graphs, const CompileOptions& requested) {
  const CompileOptions options = without_needless_pipes(requested);
  const bool reduces = options.precision != Precision::kFloat32;
  if (reduces) check_kept_nodes(graphs, options.kept_nodes);
  PlanWriter writer;
  std::vector<PrecisionReport> reports;
  for (NamedGraph& entry : graphs) {
    verify(entry.graph);
    if (options.after_pass) options.after_pass(kImport, entry.graph);
    writer.note_dtypes(entry.graph);
    const auto run = [&] { return run_shared_passes(entry.graph, entry.samples, options); };
    const auto place = [&] { return text("entry '{}'", entry.name); };
    const std::optional<PrecisionReport> report =
        reduces && graphs.size() > 1 ? in_context(place, run) : run();
    if (report) reports.push_back(*report);
  }
  const auto add_entries = [&](const CompileOptions& variant) {
    for (const auto& [number, entry] : std::views::enumerate(graphs)) {
      Graph graph = entry.graph;
      run_variant_passes(graph, variant);
      Entry& added = writer.add(entry.name, graph);
      if (reduces) record_errors(reports[number], added.steps);
    }
  };
  DotProducts used = dot_products_of(graphs);
  // Floats between integer layers must round alike in all variants.
  used.of_pairs = !used.of_integers && prepare_for_pairs(graphs, options);
  std::vector<CompileOptions> variants = variant_options(used, options);
  for (const CompileOptions& variant : variants) {
    writer.begin_variant(variant);
    add_entries(variant);
  }
  if (wants_variants_for_one_thread(options, writer.most_threads())) {
    for (CompileOptions& variant : variants) {
      variant.after_pass = nullptr;
      writer.begin_variant_for_one_thread(variant);
      add_entries(variant);
    }
  }
  // The graphs would keep each plain weight alive after it is packed.
  graphs.clear();
  CompiledPlan compiled = writer.finish();
  compiled.reports = std::move(reports);
  return compiled;
}

}  // namespace tfc
