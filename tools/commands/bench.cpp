#include <algorithm>
#include <iostream>

#include "tools/arrays/runner.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/destinations.hpp"
#include "tools/commands/loading.hpp"
#include "tools/messages/json.hpp"
#include "tools/reports/profile.hpp"
#include "tools/reports/timing.hpp"

namespace tfc {

void bench_command(const BenchArguments& arguments) {
  constexpr std::size_t kMostProfiledRuns = 1000;
  constexpr std::size_t kMostTracedRuns = 20;
  check_destinations({arguments.trace}, {arguments.run.plan});
  const Stopwatch loading;
  const std::shared_ptr<const LoadedPlan> plan = load_plan(arguments.run);
  Timing timing{.threads = plan->threads(),
                .variant = std::string(name_of(plan->isa())),
                .loading = loading.seconds()};
  const ExecutorOptions options = executor_options(plan->contents().plan, arguments.run);
  const Stopwatch creating;
  Runner runner(plan, options);
  timing.creating = creating.seconds();
  note_empty_strings(*runner.executor().loaded().entry, arguments.run.inputs, "--input");
  runner.read_inputs(arguments.run.inputs, arguments.run.shapes);
  timing.measure([&] { runner.executor().run(); }, arguments.seconds);

  // Before a profile adds to the peak of memory.
  Json report = timing_json(timing);
  std::string printed = timing_text(timing);
  const std::size_t runs = timing.runs.size();
  if (arguments.profiles) {
    const Profile profile = profile_of(runner, std::min(runs, kMostProfiledRuns));
    report.update(profile_json(profile));
    printed.insert(0, profile_text(profile));
  }
  if (!arguments.trace.empty()) {
    write_text(arguments.trace,
               json_text(trace_of(runner.executor(), std::min(runs, kMostTracedRuns))));
  }
  if (arguments.as_json) return print_json(report);
  std::cout << printed;
}

}  // namespace tfc
