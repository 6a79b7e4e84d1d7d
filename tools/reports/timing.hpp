// The time of a plan's whole runs, as `tfc bench` and `tfc-run --bench` measure and report it.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "support/integers.hpp"
#include "tools/messages/json.hpp"

namespace tfc {

/// It runs from when it is made.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

template <class Action>
double seconds_of(const Action& action) {
  const Stopwatch stopwatch;
  action();
  return stopwatch.seconds();
}

/// The least of the values that more than `share` of them do not exceed.
double quantile(std::vector<double> values, double share);
inline double median(const std::vector<double>& values) { return quantile(values, 0.5); }

/// Its times are in seconds.
struct Timing {
  Int threads = 0;
  std::string variant;
  double loading = 0;
  /// Of the context.
  double creating = 0;
  double first_run = 0;
  /// Of those after the first.
  std::vector<double> runs;

  /// Times the first run, and then others for about `seconds`.
  void measure(const std::function<void()>& run, double seconds);
};

/// Both also give the peak of this process's memory so far.
Json timing_json(const Timing& timing);
std::string timing_text(const Timing& timing);

}  // namespace tfc
