#include "compiler/compile.hpp"

#include <unistd.h>

#include <filesystem>
#include <indicators/progress_bar.hpp>
#include <iostream>

#include "support/failure.hpp"
#include "tools/commands.hpp"
#include "tools/report.hpp"

namespace tfc {
namespace {

/// A bar on standard error, if that is a terminal. It leaves nothing behind.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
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

}  // namespace

CompileOptions CompileArguments::resolved_options() const {
  if (isa) cap_isa(*isa);
  CompileOptions resolved = options;
  resolved.target = host_target(isa.value_or(host_isa()), threads > 0 ? threads : usable_cores());
  return resolved;
}

tf::Model CompileArguments::read_model() const {
  tf::Model read = tf::read_model(model);
  require(!signature,
          "{} is a frozen graph and has no signatures; use --input and --output instead", model);
  return read;
}

void compile_command(const CompileArguments& arguments) {
  const std::string path = !arguments.plan.empty()
                               ? arguments.plan
                               : std::filesystem::path(arguments.model).stem().string() + ".plan";
  std::error_code either_is_missing;
  require(!std::filesystem::equivalent(path, arguments.model, either_is_missing),
          "the plan would overwrite the model; name another file with -o");
  CompileOptions options = arguments.resolved_options();

  std::vector<NamedGraph> graphs;
  for (const tf::Model model = arguments.read_model();
       const auto& [name, cut] : arguments.entries) {
    tf::Imported imported = tf::import_graph(model, cut);
    for (const std::string& note : imported.notes) std::cerr << "tfc: note: " << note << '\n';
    graphs.push_back({.name = name, .graph = std::move(imported.graph)});
  }
  const CompiledPlan compiled = [&] {
    ProgressLine line;
    options.progress = [&](std::string_view stage, double done) { line.show(stage, done); };
    return compile(std::move(graphs), options);
  }();
  compiled.write(path);

  for (const auto& entry : compiled.plan.entries) std::cout << summary_of(*entry);
  std::cout << "wrote " << path << ": " << summary_of(compiled.plan, compiled.weights.size());
}

}  // namespace tfc
