#include "compiler/compile.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/ir/verifier.hpp"
#include "compiler/narrowing/narrowing.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/plan_writer.hpp"
#include "compiler/precision/kept_products.hpp"
#include "compiler/rewrite/rules.hpp"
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

void record_quantizations(const std::map<std::string, PortQuantization>& quantized,
                          std::vector<std::unique_ptr<Port>>& ports) {
  for (const auto& port : ports) {
    const auto found = quantized.find(port->name);
    if (found == quantized.end()) continue;
    port->scale = found->second.scale;
    port->zero_point = found->second.zero_point;
  }
}

void record_timing(const StreamTiming& timing, Entry& entry) {
  const auto record = [](const std::map<std::string, PortTiming>& by_name, const auto& ports) {
    for (const auto& port : ports) {
      if (!by_name.contains(port->name)) continue;
      const PortTiming& its = by_name.at(port->name);
      port->time_axis = its.time_axis;
      port->rate = its.rate;
      port->delay = its.delay;
      port->tail = its.tail;
      port->window = its.window;
    }
  };
  record(timing.inputs, entry.inputs);
  record(timing.outputs, entry.outputs);
  entry.flush_granules = timing.flush_granules;
  entry.end_variable = timing.end_variable;
}

/// The dtypes of 16-bit floats that the model has. Its weights may have come so.
std::set<DType> half_dtypes_of(std::span<const NamedGraph> graphs) {
  std::set<DType> dtypes;
  for (const NamedGraph& entry : graphs) {
    visit_with_bodies(entry.graph, [&](const Graph& graph) {
      for (ValueId id = 0; id < graph.mark().values; ++id) {
        const DType dtype = graph.value(id).type.dtype;
        if (dtype == DType::F16 || dtype == DType::BF16) dtypes.insert(dtype);
      }
    });
  }
  return dtypes;
}

/// What a CompiledPlan says of the rounding in it.
struct Findings {
  std::vector<PrecisionReport> reports;
  std::optional<WeightsReport> narrowing;
};

/// Runs all that the variants share.
Findings rewrite_entries(std::vector<NamedGraph>& graphs, const CompileOptions& options) {
  Findings findings;
  const bool reduces = options.precision != Precision::kFloat32;
  // Narrow weights are judged against float32, together with the precision.
  const bool keeps_float32 = reduces && may_round_weights(graphs, options);
  const std::vector<NamedGraph> imported = keeps_float32 ? graphs : std::vector<NamedGraph>();
  for (NamedGraph& entry : graphs) {
    const auto run = [&] { return run_shared_passes(entry.graph, entry.samples, options); };
    const auto place = [&] { return text("entry '{}'", entry.name); };
    const std::optional<PrecisionReport> report =
        reduces && graphs.size() > 1 ? in_context(place, run) : run();
    if (report) findings.reports.push_back(*report);
  }
  if (!options.rounds_weights()) return findings;

  NarrowingTrials trials;
  if (options.load_plan)
    trials.load = [&](Graph graph) {
      return options.load_plan(trial_plan(std::move(graph), options));
    };
  if (keeps_float32) {
    trials.float32 = [&](Int number) {
      CompileOptions plain = trial_options(options);
      plain.precision = Precision::kFloat32;
      Graph graph = imported[number].graph;
      run_shared_passes(graph, {}, plain);
      return graph;
    };
  }
  findings.narrowing = round_weights(graphs, options, trials, findings.reports);
  return findings;
}

}  // namespace

std::vector<std::string> pass_names() {
  std::vector<std::string> names = pipeline_names();
  names.emplace(names.begin(), kImport);
  return names;
}

CompiledPlan compile(std::vector<NamedGraph> graphs, const CompileOptions& requested) {
  CompileOptions options = without_needless_pipes(requested);
  options.has_several_entries = graphs.size() > 1;
  if (options.rounds_weights()) check_kept_nodes(graphs, options.kept_nodes);
  for (const NamedGraph& entry : graphs) {
    verify(entry.graph);
    if (options.after_pass) options.after_pass(kImport, entry.graph);
  }
  const std::set<DType> halves = half_dtypes_of(graphs);
  if (options.optimizes) tie_tables(graphs);
  Findings findings = rewrite_entries(graphs, options);
  const std::set<DType> widened = keep_weights_narrow(graphs, options, halves);
  const std::vector<PrecisionReport>& reports = findings.reports;

  PlanWriter writer;
  writer.store_narrow(widened);
  if (findings.narrowing) writer.store_narrow(findings.narrowing->widened_dtypes);
  const auto add_entries = [&](const CompileOptions& variant) {
    for (const auto& [number, entry] : std::views::enumerate(graphs)) {
      Graph graph = entry.graph;
      run_variant_passes(graph, variant);
      Entry& added = writer.add(entry.name, graph);
      record_quantizations(entry.quantized_ports.inputs, added.inputs);
      record_quantizations(entry.quantized_ports.outputs, added.outputs);
      record_timing(entry.timing, added);
      if (!reports.empty()) record_errors(reports[number], added.steps);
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
  compiled.reports = std::move(findings.reports);
  compiled.narrowing = std::move(findings.narrowing);
  return compiled;
}

}  // namespace tfc
