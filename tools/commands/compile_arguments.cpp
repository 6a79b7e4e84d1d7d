#include "tools/commands/compile_arguments.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "compiler/frontends/common/port_names.hpp"
#include "compiler/frontends/common/whole_signals.hpp"
#include "compiler/ir/string_constants.hpp"
#include "compiler/streams/streams.hpp"
#include "kernels/onednn/library.hpp"
#include "support/failure.hpp"
#include "tools/arrays/runner.hpp"
#include "tools/arrays/samples.hpp"
#include "tools/messages/messages.hpp"

namespace tfc {
namespace {

std::optional<std::string> pinning_file(const InputRequest& input) {
  const auto* written = input.pinned ? std::get_if<std::string>(&*input.pinned) : nullptr;
  return written != nullptr && written->ends_with(".npy") ? std::optional(*written) : std::nullopt;
}

Constant constant_of(Array array) {
  if (array.type.dtype != DType::String)
    return {.type = array.type, .data = std::make_shared<Buffer>(std::move(array.data))};
  const std::vector<std::string_view> strings(
      std::from_range, array.strings() | std::views::transform(&InternedString::view));
  return {.type = array.type, .data = packed_strings(strings)};
}

void check_precision(const CompileArguments& arguments) {
  const CompileOptions& options = arguments.options;
  const bool has_samples = !arguments.all_samples().empty();
  require(options.rounds_weights() ||
              (!has_samples && !options.max_error && options.kept_nodes.empty()),
          "--calibrate, --max-error and --keep are for a reduced precision or narrow weights; add "
          "--precision int8 or --weights int8");
  require(!std::isnan(options.max_error.value_or(0)), "--max-error must be a number, or inf");
  require(has_samples || !options.max_error || std::isinf(*options.max_error),
          "--max-error needs samples to measure on; add --calibrate NAME=FILE.npy");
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
      arguments.prefix_for(owners[0]) +
      "its samples serve the other entries too, since those have no --calibrate of their own");
  flags.shared = arguments.all_samples();
  std::ranges::fill(flags.by_entry, std::vector<NamedFile>());
  return flags;
}

/// Samples may have an input's name from before `--rename`, unless that now means another.
std::vector<NamedFile> with_new_names(const std::vector<NamedFile>& files,
                                      std::span<const EntryRequest> entries,
                                      std::span<const NamedGraph> graphs) {
  std::vector<NamedFile> all;
  for (const auto& [written, path] : files) {
    std::set<std::string> names;
    for (const auto& [entry, named] : std::views::zip(entries, graphs)) {
      const auto is_input = [&](const std::string& name) {
        return std::ranges::any_of(named.graph.inputs(), [&](const NamedValue& input) {
          return input.name == name || input.name == canonical_port_name(name);
        });
      };
      const std::string name = is_input(written) ? written : renamed(written, entry.cut.new_names);
      if (is_input(name)) names.insert(name);
    }
    if (names.empty()) names.insert(written);
    for (const std::string& name : names) all.push_back({name, path});
  }
  return all;
}

}  // namespace

std::vector<NamedFile> CompileArguments::all_samples() const {
  std::vector<NamedFile> all = shared_samples;
  for (const EntryRequest& entry : entries) all.append_range(entry.samples);
  return all;
}

CompileOptions with_quantized_parts(CompileOptions options, const SourceModel& model) {
  options.quantized_parts = model.quantized_parts();
  if (!options.quantized_parts.activations) return options;
  require(options.precision != Precision::kBfloat16,
          "the model is quantized already, and runs in int8; leave out --precision");
  options.comes_quantized = options.precision == Precision::kFloat32;
  options.precision = Precision::kInt8;
  return options;
}

CompileOptions CompileArguments::resolved_options() const {
  CompileOptions resolved = options;
  targets.apply_to(resolved);
  resolved.load_plan = runner_for;
  check_precision(*this);
  if (!options.optimizes) return resolved;
  if (resolved.target.isa.architecture != Architecture::kX86) {
    require(options.onednn != OnednnPolicy::kAlways,
            "oneDNN's kernels run only on x86-64; leave out --onednn always");
    resolved.onednn = OnednnPolicy::kNever;
  }
  if (resolved.onednn != OnednnPolicy::kNever) {
    const auto [backend, failure] = OnednnLibrary::load();
    if (backend != nullptr) backend->cap_isa(isa_for_onednn(resolved));
    if (backend == nullptr && options.onednn == OnednnPolicy::kAuto)
      print_note(text("compiling without the oneDNN back end: {}", failure));
  }
  resolved.kernels = kernel_table(resolved.onednn);
  return resolved;
}

std::vector<ImportRequest> CompileArguments::requests(const SourceModel& read) const {
  std::vector<ImportRequest> all;
  for (const EntryRequest& entry : entries) {
    all.push_back(entry.cut);
    all.back().bounds = bounds;
    for (InputRequest& input : all.back().inputs) {
      const std::optional<std::string> path = pinning_file(input);
      if (!path) continue;
      input.pinned = constant_of(read_npy(*path));
    }
    all.back().makes_bytes = options.precision == Precision::kInt8;
    if (!entry.cut.signature && read.has_signature(entry.name)) all.back().signature = entry.name;
  }
  return all;
}

std::vector<NamedGraph> CompileArguments::graphs(const SourceModel& read) const {
  std::vector<Imported> imported = import_whole_signals(read, requests(read));
  std::vector<NamedGraph> all;
  for (const auto& [entry, each] : std::views::zip(entries, imported)) {
    if (each.fake_quantized_tensors > 0 && options.precision != Precision::kInt8)
      each.notes.emplace_back(
          "the model was trained for 8 bits; --precision int8 runs those layers in integers");
    for (const std::string& note : each.notes) print_note(prefix_for(entry.name) + note);
    all.push_back({.name = entry.name,
                   .graph = std::move(each.graph),
                   .quantized_ports = std::move(each.quantized_ports)});
    if (each.streamed_inputs.empty()) continue;
    const auto stream = [&] { return make_stream(all.back(), each.streamed_inputs); };
    const auto place = [&] { return text("entry '{}'", entry.name); };
    for (const std::string& note : entries.size() > 1 ? in_context(place, stream) : stream())
      print_note(prefix_for(entry.name) + note);
  }
  SampleFlags flags = sample_flags(*this);
  flags.shared = with_new_names(flags.shared, entries, all);
  for (auto&& [own, entry, graph] : std::views::zip(flags.by_entry, entries, all))
    own = with_new_names(own, {&entry, 1}, {&graph, 1});
  read_samples(flags, all);
  return all;
}

std::vector<std::string> CompileArguments::data_files() const {
  std::vector<std::string> files = sample_paths(all_samples());
  for (const EntryRequest& entry : entries) {
    for (const InputRequest& input : entry.cut.inputs) {
      if (const auto file = pinning_file(input)) files.push_back(*file);
    }
  }
  return files;
}

std::string CompileArguments::prefix_for(const std::string& entry) const {
  return entries.size() > 1 ? text("entry '{}': ", entry) : "";
}

}  // namespace tfc
