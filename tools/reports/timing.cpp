#include "tools/reports/timing.hpp"

#include <algorithm>
#include <fstream>

#include "support/failure.hpp"

namespace tfc {
namespace {

/// Unlike getrusage's, this peak does not start at that of the process which started this one.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024 / 1e6;
}

double seconds_to_first_result(const Timing& timing) {
  return timing.loading + timing.creating + timing.first_run;
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
}

void Timing::measure(const std::function<void()>& run, double seconds) {
  constexpr std::size_t kLeastRuns = 3;
  constexpr std::size_t kMostRuns = 100'000;
  first_run = seconds_of(run);
  for (double spent = 0; runs.size() < kLeastRuns || (spent < seconds && runs.size() < kMostRuns);)
    spent += runs.emplace_back(seconds_of(run));
}

Json timing_json(const Timing& timing) {
  return {{"median_ms", median(timing.runs) * 1e3},
          {"min_ms", std::ranges::min(timing.runs) * 1e3},
          {"p99_ms", quantile(timing.runs, 0.99) * 1e3},
          {"max_ms", std::ranges::max(timing.runs) * 1e3},
          {"load_ms", timing.loading * 1e3},
          {"first_ms", seconds_to_first_result(timing) * 1e3},
          {"rss_mb", peak_megabytes()},
          {"runs", timing.runs.size()},
          {"threads", timing.threads},
          {"variant", timing.variant}};
}

std::string timing_text(const Timing& timing) {
  return text(
      "median {:.3f} ms over {} runs on {} threads with {}; p99 {:.3f} ms, maximum {:.3f} ms; load "
      "and first run {:.1f} ms; peak memory {:.0f} MB\n",
      median(timing.runs) * 1e3, timing.runs.size(), timing.threads, timing.variant,
      quantile(timing.runs, 0.99) * 1e3, std::ranges::max(timing.runs) * 1e3,
      seconds_to_first_result(timing) * 1e3, peak_megabytes());
}

}  // namespace tfc
