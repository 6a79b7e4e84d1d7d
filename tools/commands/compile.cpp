#include "compiler/compile.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <ranges>

#include "compiler/ir/verifier.hpp"
#include "kernels/machine/host.hpp"
#include "kernels/onednn/library.hpp"
#include "support/failure.hpp"
#include "tools/arrays/runner.hpp"
#include "tools/arrays/samples.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/destinations.hpp"
#include "tools/messages/progress_line.hpp"
#include "tools/reports/precision.hpp"
#include "tools/reports/slow_steps.hpp"
#include "tools/reports/summary.hpp"

namespace tfc {
namespace {

void print_note(const std::string& note, const std::string& entry,
                const CompileArguments& arguments) {
  const std::string place = arguments.entries.size() > 1 ? text("entry '{}': ", entry) : "";
  std::cerr << "tfc: note: " << place << note << '\n';
}

std::optional<std::string> pinning_file(const tf::InputRequest& input) {
  const auto* written = input.pinned ? std::get_if<std::string>(&*input.pinned) : nullptr;
  return written != nullptr && written->ends_with(".npy") ? std::optional(*written) : std::nullopt;
}

void check_precision(const CompileArguments& arguments, const Isa& isa) {
  const CompileOptions& options = arguments.options;
  const bool has_samples = !arguments.all_samples().empty();
  require(options.precision != Precision::kFloat32 ||
              (!has_samples && !options.max_error && options.kept_nodes.empty()),
          "--calibrate, --max-error and --keep are for a reduced precision; add --precision int8");
  require(!std::isnan(options.max_error.value_or(0)), "--max-error must be a number, or inf");
  require(has_samples || !options.max_error || std::isinf(*options.max_error),
          "--max-error needs samples to measure on; add --calibrate NAME=FILE.npy");
  if (options.precision != Precision::kBfloat16 || !options.optimizes ||
      isa.has(Feature::kAvx512Bf16))
    return;
  require(!host_has(kAvx512Bf16Isa), "--isa {} has no bf16 instructions; use --isa {}",
          name_of(isa), name_of(kAvx512Bf16Isa));
  fail(Cause::kWrongCpu, "this CPU has {} but not {}; compile with --precision int8 or f32",
       name_of(host_isa()), name_of(kAvx512Bf16Isa));
}

/// Where only one entry has samples, they can only be meant for all.
SampleFlags sample_flags(const CompileArguments& arguments) {
  SampleFlags flags{.shared = arguments.shared_samples};
  std::vector<std::string> owners;
  for (const EntryRequest& entry : arguments.entries) {
    flags.by_entry.push_back(entry.samples);
    if (!entry.samples.empty()) owners.push_back(entry.name);
  }
  if (owners.size() != 1 || !flags.shared.empty() || arguments.entries.size() == 1) return flags;
  print_note(
      "its samples serve the other entries too, since those have no --calibrate of their own",
      owners[0], arguments);
  flags.shared = arguments.all_samples();
  std::ranges::fill(flags.by_entry, std::vector<Assignment>());
  return flags;
}

/// With no samples, int8 takes only what the model has quantized itself.
void expect_integers(const CompiledPlan& compiled, const CompileArguments& arguments) {
  if (arguments.options.precision != Precision::kInt8 || !arguments.all_samples().empty()) return;
  const Entry& first = *compiled.plan.entries[0];
  require(std::ranges::contains(compiled.plan.features, kInt8Ops) || !arguments.options.optimizes,
          "the model has no quantized layers, so int8 needs samples of its inputs; add --calibrate "
          "{}=FILE.npy",
          first.inputs.empty() ? "NAME" : first.inputs[0]->name);
}

}  // namespace

std::vector<Assignment> CompileArguments::all_samples() const {
  std::vector<Assignment> all = shared_samples;
  for (const EntryRequest& entry : entries) all.append_range(entry.samples);
  return all;
}

CompileOptions CompileArguments::resolved_options() const {
  CompileOptions resolved = options;
  resolved.target = host_target(isa.value_or(host_isa()), threads > 0 ? threads : usable_cores());
  resolved.load_plan = runner_for;
  check_precision(*this, resolved.target.isa);
  if (!options.optimizes) return resolved;
  if (options.onednn != OnednnPolicy::kNever) {
    const auto [backend, failure] = OnednnLibrary::load();
    if (backend != nullptr) backend->cap_isa(resolved.target.isa);
    if (backend == nullptr && options.onednn == OnednnPolicy::kAuto)
      std::cerr << "tfc: note: compiling without the oneDNN back end: " << failure << '\n';
  }
  resolved.kernels = kernel_table(options.onednn);
  return resolved;
}

std::vector<tf::ImportRequest> CompileArguments::requests(const tf::Model& read) const {
  std::vector<tf::ImportRequest> all;
  for (const EntryRequest& entry : entries) {
    all.push_back(entry.cut);
    all.back().bounds = bounds;
    for (tf::InputRequest& input : all.back().inputs) {
      const std::optional<std::string> path = pinning_file(input);
      if (!path) continue;
      Array array = read_npy(*path);
      input.pinned =
          tf::Constant{.type = array.type, .data = std::make_shared<Buffer>(std::move(array.data))};
    }
    all.back().makes_bytes = options.precision == Precision::kInt8;
    if (!entry.cut.signature && read.signatures.contains(entry.name))
      all.back().signature = entry.name;
  }
  return all;
}

std::vector<NamedGraph> CompileArguments::graphs(const tf::Model& read) const {
  std::vector<tf::Imported> imported = tf::import_graphs(read, requests(read));
  std::vector<NamedGraph> all;
  for (const auto& [entry, each] : std::views::zip(entries, imported)) {
    if (each.fake_quantized_tensors > 0 && options.precision != Precision::kInt8)
      each.notes.emplace_back(
          "the model was trained for 8 bits; --precision int8 runs those layers in integers");
    for (const std::string& note : each.notes) print_note(note, entry.name, *this);
    all.push_back({.name = entry.name, .graph = std::move(each.graph)});
  }
  read_samples(sample_flags(*this), all);
  return all;
}

void compile_command(const CompileArguments& arguments) {
  const std::string path =
      arguments.plan.empty() ? default_plan_path(arguments.model) : arguments.plan;
  const BuildFiles& build_files = arguments.build_files;
  CompileOptions options = arguments.resolved_options();

  std::vector<std::string> sources;
  std::vector<NamedGraph> graphs;
  {
    // The model's memory is freed before the weights are packed.
    const tf::Model model = tf::read_model(arguments.model, arguments.tags);
    sources = model.files;
    sources.append_range(sample_paths(arguments.all_samples()));
    for (const EntryRequest& entry : arguments.entries) {
      for (const tf::InputRequest& input : entry.cut.inputs) {
        if (const auto file = pinning_file(input)) sources.push_back(*file);
      }
    }
    check_destinations({path, build_files.header, build_files.embedding, build_files.depfile},
                       sources);
    graphs = arguments.graphs(model);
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

  for (const auto& entry : compiled.plan.entries) {
    const std::string note = slow_steps_note(*entry, options);
    if (!note.empty()) print_note(note, entry->name, arguments);
    if (!entry->sizes.empty() && (options.tunes || options.onednn == OnednnPolicy::kAlways))
      print_note("--tune and --onednn always apply only to the steps whose sizes are fixed",
                 entry->name, arguments);
  }
  for (const auto& [number, entry] : std::views::enumerate(compiled.plan.entries)) {
    std::cout << summary_of(*entry);
    if (compiled.reports.empty()) continue;
    const PrecisionReport& report = compiled.reports[number];
    std::cout << precision_summary(*entry, options.precision, report);
    // A program that runs the command passes on its notes, but not its summary.
    if (arguments.prints_progress)
      print_note(precision_note(*entry, options.precision, report), entry->name, arguments);
  }
  std::cout << "wrote " << path << ": " << summary_of(compiled.plan, compiled.weights.size())
            << shipping_text(compiled.plan);
}

}  // namespace tfc
