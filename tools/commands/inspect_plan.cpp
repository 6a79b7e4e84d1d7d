#include <algorithm>
#include <filesystem>
#include <iostream>

#include "runtime/load/variant_choice.hpp"
#include "support/failure.hpp"
#include "tools/arrays/runner.hpp"
#include "tools/commands/destinations.hpp"
#include "tools/commands/inspect.hpp"
#include "tools/commands/loading.hpp"
#include "tools/reports/html/report.hpp"
#include "tools/reports/listing.hpp"
#include "tools/reports/profile.hpp"
#include "tools/reports/timing.hpp"

namespace tfc {
namespace {

/// Of about a second's worth of runs.
Profile measured_profile(Runner& runner, const RunArguments& arguments) {
  constexpr double kLeastRuns = 5;
  constexpr double kMostRuns = 1000;
  note_empty_strings(*runner.executor().loaded().entry, arguments.inputs, "--input");
  runner.read_inputs(arguments.inputs, arguments.shapes);
  const double seconds = seconds_of([&] { runner.executor().run(); });
  return profile_of(runner,
                    static_cast<std::size_t>(std::clamp(1 / seconds, kLeastRuns, kMostRuns)));
}

void write_html(const InspectArguments& arguments, const PlanContents& contents,
                const Entry& entry) {
  const RunArguments& run = arguments.run;
  check_destinations({arguments.html}, {run.plan});
  const std::string title = std::filesystem::path(run.plan).filename();
  if (!arguments.profiles)
    return write_text(arguments.html, html_report(title, contents, entry, nullptr));
  RunArguments of_entry = run;
  of_entry.entry = entry.name;
  const std::shared_ptr<const LoadedPlan> loaded = load_plan(run);
  Runner runner(loaded, executor_options(loaded->contents().plan, of_entry));
  const Profile profile = measured_profile(runner, run);
  write_text(arguments.html, html_report(title, contents, entry, &profile));
}

}  // namespace

void inspect_plan(const InspectArguments& arguments, Bytes file) {
  const auto load = [&] {
    const RunArguments& run = arguments.run;
    // The variant that this CPU would run, unless the limit names one that it need not run.
    LoadOptions options{.threads = run.threads,
                        .max_isa = run.max_isa,
                        .will_run = !run.max_isa || arguments.profiles};
    PlanContents read = read_best_variant(file, options);
    if (run.threads == 0 && !read.plan.takes_physical_cores)
      options.threads = std::min(Int{read.plan.threads}, kMaxThreads);
    options.will_run = false;
    return LoadedPlan(std::move(read), nullptr, options);
  };
  const LoadedPlan plan = in_context([&] { return arguments.run.plan; }, load);
  const PlanContents& contents = plan.contents();
  const LoadedEntry& loaded = plan.entry(executor_options(contents.plan, arguments.run).entry);
  if (!arguments.html.empty()) write_html(arguments, contents, *loaded.entry);
  if (arguments.as_json) {
    print_json(plan_json(contents, loaded));
  } else if (arguments.html.empty()) {
    std::cout << plan_text(contents, loaded);
  }
}

}  // namespace tfc
