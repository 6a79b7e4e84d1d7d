#include <algorithm>
#include <chrono>
#include <fstream>
#include <ranges>

#include "runtime/stored_step.hpp"
#include "support/failure.hpp"
#include "tools/json.hpp"
#include "tools/report.hpp"
#include "tools/runner.hpp"

namespace tfc {
namespace {

constexpr std::size_t kLeastRuns = 3;
constexpr std::size_t kMostRuns = 100'000;
constexpr std::size_t kMostProfiledRuns = 1000;

template <class Action>
double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Unlike getrusage's, this peak does not start at that of the process which started this one.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024 / 1e6;
}

Json profile_of(Executor& executor, std::size_t runs) {
  const LoadedEntry& loaded = executor.loaded();
  std::vector<std::vector<double>> samples(loaded.instructions.size());
  for (std::size_t run = 0; run < runs; ++run) {
    std::vector<double> seconds(samples.size());
    executor.run(seconds);
    for (const auto [all, one] : std::views::zip(samples, seconds)) all.push_back(one);
  }
  Json steps = Json::array();
  for (const auto& [instruction, all] : std::views::zip(loaded.instructions, samples)) {
    if (instruction.step->control != Control::Kernel) continue;
    const Step step = UnpackedStep(*loaded.entry, *instruction.step).step;
    const double seconds = median(all);
    steps.push_back({{"op", step.name()},
                     {"kernel", kernel_text(*instruction.step)},
                     {"ms", seconds * 1e3},
                     {"gflops", seconds > 0 ? step.flops() / seconds / 1e9 : 0},
                     {"tensors", join(tensor_texts(step, Role::kInput)) + " -> " +
                                     join(tensor_texts(step, Role::kOutput))},
                     {"nodes", instruction.step->nodes}});
  }
  return steps;
}

}  // namespace

void bench_command(const BenchArguments& arguments) {
  std::optional<Runner> runner;
  Int threads = 0;
  double first = seconds_of([&] {
    const auto plan = load_plan(arguments.run);
    threads = plan->threads();
    runner.emplace(plan, arguments.run.entry);
  });
  runner->read_inputs(arguments.run.inputs);
  const auto time_run = [&] { return seconds_of([&] { runner->executor().run(); }); };
  first += time_run();
  std::vector<double> runs;
  for (double spent = 0;
       runs.size() < kLeastRuns || (spent < arguments.seconds && runs.size() < kMostRuns);)
    spent += runs.emplace_back(time_run());

  Json report = {{"median_ms", median(runs) * 1e3},
                 {"min_ms", std::ranges::min(runs) * 1e3},
                 {"first_ms", first * 1e3},
                 {"rss_mb", peak_megabytes()},
                 {"runs", runs.size()},
                 {"threads", threads}};
  if (arguments.profiles)
    report["steps"] = profile_of(runner->executor(), std::min(runs.size(), kMostProfiledRuns));
  if (arguments.as_json) return print_json(report);

  if (arguments.profiles) {
    std::vector<Row> rows = {{"      ms", "GFLOP/s", "op", "kernel", "tensors"}};
    for (const Json& step : report["steps"]) {
      rows.push_back({text("{:8.3f}", step["ms"].get<double>()),
                      text("{:7.1f}", step["gflops"].get<double>()), step["op"], step["kernel"],
                      step["tensors"]});
    }
    std::cout << aligned(rows);
  }
  std::cout << text(
      "median {:.3f} ms over {} runs on {} threads; load and first run {:.1f} ms; peak memory "
      "{:.0f} MB\n",
      median(runs) * 1e3, runs.size(), threads, first * 1e3, report["rss_mb"].get<double>());
}

}  // namespace tfc
