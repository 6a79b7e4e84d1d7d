#include <algorithm>
#include <fstream>
#include <iostream>

#include "support/failure.hpp"
#include "tools/arrays/runner.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/destinations.hpp"
#include "tools/messages/json.hpp"
#include "tools/reports/profile.hpp"

namespace tfc {
namespace {

constexpr std::size_t kLeastRuns = 3;
constexpr std::size_t kMostRuns = 100'000;
constexpr std::size_t kMostProfiledRuns = 1000;
constexpr std::size_t kMostTracedRuns = 20;

/// Unlike getrusage's, this peak does not start at that of the process which started this one.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024 / 1e6;
}

}  // namespace

void bench_command(const BenchArguments& arguments) {
  check_destinations({arguments.trace}, {arguments.run.plan});
  std::shared_ptr<const LoadedPlan> plan;
  double first = seconds_of([&] { plan = load_plan(arguments.run); });
  const double loading = first;
  const Int threads = plan->threads();
  const ExecutorOptions options = executor_options(plan->contents().plan, arguments.run);
  std::unique_ptr<Runner> runner;
  first += seconds_of([&] { runner = std::make_unique<Runner>(plan, options); });
  runner->read_inputs(arguments.run.inputs, arguments.run.shapes);
  const auto time_run = [&] { return seconds_of([&] { runner->executor().run(); }); };
  first += time_run();
  std::vector<double> runs;
  for (double spent = 0;
       runs.size() < kLeastRuns || (spent < arguments.seconds && runs.size() < kMostRuns);)
    spent += runs.emplace_back(time_run());

  Json report = {{"median_ms", median(runs) * 1e3},
                 {"min_ms", std::ranges::min(runs) * 1e3},
                 {"p99_ms", quantile(runs, 0.99) * 1e3},
                 {"max_ms", std::ranges::max(runs) * 1e3},
                 {"load_ms", loading * 1e3},
                 {"first_ms", first * 1e3},
                 {"rss_mb", peak_megabytes()},
                 {"runs", runs.size()},
                 {"threads", threads},
                 {"variant", name_of(plan->isa())}};
  std::string tables;
  if (arguments.profiles) {
    const Profile profile = profile_of(*runner, std::min(runs.size(), kMostProfiledRuns));
    report.update(profile_json(profile));
    tables = profile_text(profile);
  }
  if (!arguments.trace.empty()) {
    write_text(arguments.trace,
               json_text(trace_of(runner->executor(), std::min(runs.size(), kMostTracedRuns))));
  }
  if (arguments.as_json) return print_json(report);

  std::cout << tables
            << text(
                   "median {:.3f} ms over {} runs on {} threads with {}; p99 {:.3f} ms, maximum "
                   "{:.3f} ms; load and first run {:.1f} ms; peak memory {:.0f} MB\n",
                   median(runs) * 1e3, runs.size(), threads, name_of(plan->isa()),
                   report["p99_ms"].get<double>(), report["max_ms"].get<double>(), first * 1e3,
                   report["rss_mb"].get<double>());
}

}  // namespace tfc
