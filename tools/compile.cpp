#include "compiler/compile.hpp"

#include <unistd.h>

#include <algorithm>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <ranges>

#include "compiler/ir/verifier.hpp"
#include "kernels/host.hpp"
#include "kernels/onednn_backend.hpp"
#include "support/failure.hpp"
#include "tools/commands.hpp"
#include "tools/paths.hpp"
#include "tools/report.hpp"
#include "tools/slow_steps.hpp"

namespace tfc {
namespace {

/// A bar on standard error, if that is a terminal. It leaves nothing behind.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void clear() const {
    if (is_shown_) std::cerr << "\r\x1b[K";
  }

  void show(std::string_view stage, double done) {
    if (!is_shown_) return;
    bar_.set_option(indicators::option::PostfixText(std::string(stage)));
    bar_.set_progress(static_cast<std::size_t>(done * 99));
  }

 private:
  bool is_shown_ = isatty(STDERR_FILENO) != 0;
  indicators::ProgressBar bar_{indicators::option::BarWidth(30),
                               indicators::option::Stream(std::cerr)};
};

void print_note(const std::string& note, const std::string& entry,
                const CompileArguments& arguments) {
  const std::string place = arguments.entries.size() > 1 ? text("entry '{}': ", entry) : "";
  std::cerr << "tfc: note: " << place << note << '\n';
}

std::vector<NamedGraph> import_entries(const tf::Model& model, const CompileArguments& arguments) {
  std::vector<tf::Imported> imported = tf::import_graphs(model, arguments.requests(model));
  std::vector<NamedGraph> graphs;
  for (const auto& [entry, each] : std::views::zip(arguments.entries, imported)) {
    for (const std::string& note : each.notes) print_note(note, entry.name, arguments);
    graphs.push_back({.name = entry.name, .graph = std::move(each.graph)});
  }
  return graphs;
}

}  // namespace

CompileOptions CompileArguments::resolved_options() const {
  CompileOptions resolved = options;
  resolved.target = host_target(isa.value_or(host_isa()), threads > 0 ? threads : usable_cores());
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
  for (const auto& [name, cut] : entries) {
    all.push_back(cut);
    if (!cut.signature && read.signatures.contains(name)) all.back().signature = name;
  }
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
    check_destinations({path, build_files.header, build_files.embedding, build_files.depfile},
                       sources);
    graphs = import_entries(model, arguments);
  }
  const CompiledPlan compiled = [&] {
    ProgressLine line;
    options.progress = [&](std::string_view stage, double done) { line.show(stage, done); };
    options.after_pass = [&](std::string_view pass, const Graph& graph) {
      if (!std::ranges::contains(arguments.passes_to_dump, pass)) return;
      line.clear();
      std::cout << "# after " << pass << '\n' << to_string(graph) << '\n' << std::flush;
    };
    return compile(std::move(graphs), options);
  }();
  compiled.write(path);
  build_files.write(compiled.plan, path, sources);

  for (const auto& entry : compiled.plan.entries) {
    const std::string note = slow_steps_note(*entry, options);
    if (!note.empty()) print_note(note, entry->name, arguments);
  }
  for (const auto& entry : compiled.plan.entries) std::cout << summary_of(*entry);
  std::cout << "wrote " << path << ": " << summary_of(compiled.plan, compiled.weights.size())
            << shipping_text(compiled.plan);
}

}  // namespace tfc
