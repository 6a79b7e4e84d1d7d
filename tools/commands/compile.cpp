#include <algorithm>
#include <iostream>
#include <ranges>

#include "compiler/compile.hpp"
#include "compiler/ir/verifier.hpp"
#include "kernels/machine/named_targets.hpp"
#include "kernels/machine/stored_target.hpp"
#include "support/failure.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/destinations.hpp"
#include "tools/messages/messages.hpp"
#include "tools/messages/progress_line.hpp"
#include "tools/reports/precision.hpp"
#include "tools/reports/slow_steps.hpp"
#include "tools/reports/summary.hpp"

namespace tfc {
namespace {

/// With no samples, int8 takes only what the model has quantized itself.
void expect_integers(const CompiledPlan& compiled, const CompileArguments& arguments) {
  if (arguments.options.precision != Precision::kInt8 || !arguments.all_samples().empty()) return;
  const Entry& first = *compiled.plan.entries[0];
  require(std::ranges::contains(compiled.plan.features, kInt8Ops) || !arguments.options.optimizes,
          "the model has no quantized layers, so int8 needs samples of its inputs; add --calibrate "
          "{}=FILE.npy",
          first.inputs.empty() ? "NAME" : first.inputs[0]->name);
}

void print_speed_notes(const StoredPlan& plan, const CompileOptions& options,
                       const CompileArguments& arguments) {
  if (options.optimizes && std::ranges::contains(plan.features, kBf16Ops) &&
      !options.target.isa.has(Feature::kAvx512Bf16)) {
    const bool is_x86 = options.target.isa.architecture == Architecture::kX86;
    print_note(
        text("{} has no bf16 instructions, so the plan is slower than one in float32; {}",
             name_of(options.target.isa),
             is_x86 ? text("add {} to --isa for the CPUs that have them", name_of(kAvx512Bf16Isa))
                    : "--weights bf16 makes it as small"));
  }
  for (const auto& entry : plan.entries) {
    const std::string prefix = arguments.prefix_for(entry->name);
    const std::string note = slow_steps_note(*entry, options);
    if (!note.empty()) print_note(prefix + note);
    if (!entry->sizes.empty() && (options.tunes || options.onednn == OnednnPolicy::kAlways))
      print_note(prefix +
                 "--tune and --onednn always apply only to the steps whose sizes are fixed");
  }
}

/// AArch64 has no oneDNN, so in a plan for both architectures it may have further slow steps.
void print_notes_of_second_architecture(const CompiledPlan& compiled, const CompileOptions& options,
                                        const CompileArguments& arguments) {
  const auto other = std::ranges::find_if(compiled.better, [&](const StoredPlan& variant) {
    return variant.target->architecture != compiled.plan.target->architecture;
  });
  if (other == compiled.better.end()) return;
  const StoredPlan& best = compiled.best_like(*other);
  const CompileOptions its_options =
      options.for_target(usual_target(target_of(best).isa, options.target.threads));
  for (const auto& [entry, first] : std::views::zip(best.entries, compiled.best().entries)) {
    const std::string note = slow_steps_note(*entry, its_options);
    if (!note.empty() && note != slow_steps_note(*first, options))
      print_note(
          text("{}on {}, {}", arguments.prefix_for(entry->name), best.target->architecture, note));
  }
}

void print_summary(const CompiledPlan& compiled, const std::string& path,
                   const CompileOptions& options, const CompileArguments& arguments) {
  const Precision precision = options.precision;
  std::string lines;
  Json entries = Json::array();
  for (const auto& [number, entry] : std::views::enumerate(compiled.best().entries)) {
    lines += summary_of(*entry);
    const EntryFigures figures(*entry);
    entries.push_back({{"name", entry->name},
                       {"steps", figures.steps},
                       {"merges", figures.merges},
                       {"reorders", figures.reorders},
                       {"arena_bytes", entry->arena_bytes}});
    if (compiled.reports.empty()) continue;
    const PrecisionReport& report = compiled.reports[number];
    if (options.comes_quantized && report.outputs.empty()) {
      lines += quantized_model_summary(*entry);
      continue;
    }
    lines += precision_summary(*entry, precision, report);
    Json errors = Json::object();
    for (const OutputError& output : report.outputs) errors[output.name] = output.error;
    send_message("precision",
                 arguments.prefix_for(entry->name) + precision_note(*entry, precision, report),
                 {{"entry", entry->name}, {"errors", errors}});
  }
  std::vector<StoredPlan> variants = {compiled.plan};
  variants.append_range(compiled.better);
  if (compiled.narrowing) {
    const std::vector<std::string> narrowing =
        weights_lines(*compiled.narrowing, arguments.options.weights);
    for (const std::string& line : narrowing) lines += line + '\n';
    if (!narrowing.empty()) {
      send_message("weights", join(narrowing, "; "),
                   {{"float32_bytes", compiled.narrowing->float32_bytes},
                    {"bytes", compiled.narrowing->bytes}});
    }
  }
  lines += text("wrote {}: {}{}", path, summary_of(variants, compiled.weights.size()),
                shipping_text(variants));
  std::cout << lines;
  send_message("summary", lines,
               {{"plan", path}, {"weight_bytes", compiled.weights.size()}, {"entries", entries}});
}

}  // namespace

void compile_command(const CompileArguments& arguments) {
  const std::string path =
      arguments.plan.empty() ? default_plan_path(arguments.model) : arguments.plan;
  const BuildFiles& build_files = arguments.build_files;
  CompileOptions options = arguments.resolved_options();

  std::vector<std::string> sources;
  std::vector<NamedGraph> graphs;
  {
    // The model's memory is freed before the weights are packed.
    const std::unique_ptr<SourceModel> model = open_model(arguments.model, arguments.choice);
    sources = model->files();
    sources.append_range(arguments.data_files());
    check_destinations({path, build_files.header, build_files.embedding, build_files.depfile},
                       sources);
    options = with_quantized_parts(std::move(options), *model);
    graphs = arguments.graphs(*model);
  }
  const CompiledPlan compiled = [&] {
    ProgressLine line(arguments.prints_progress);
    options.progress = [&](std::string_view stage, double done) { line.show(stage, done); };
    options.after_pass = [&](std::string_view pass, const Graph& graph) {
      if (!std::ranges::contains(arguments.passes_to_dump, pass)) return;
      line.clear();
      std::cout << "# after " << pass << '\n' << to_string(graph) << '\n' << std::flush;
    };
    return compile(std::move(graphs), options);
  }();
  expect_integers(compiled, arguments);
  compiled.write(path);
  build_files.write(compiled.plan, path, sources);
  print_speed_notes(compiled.best(), options, arguments);
  print_notes_of_second_architecture(compiled, options, arguments);
  print_summary(compiled, path, options, arguments);
}

}  // namespace tfc
