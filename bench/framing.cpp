// framing PLAN...
//
// Times one run of each plan, on one thread and in a real-time context. The plans take turns, each
// figure is the median over the rounds, and a ratio to the first plan is taken within each round.
// Then it times each of 100,000 runs of the first plan.

#include <algorithm>
#include <ctime>
#include <deque>
#include <filesystem>
#include <print>
#include <random>
#include <ranges>

#include <tfc/runtime.hpp>

namespace {

constexpr int kRounds = 41;
constexpr double kTurnMicroseconds = 20'000;
constexpr int kFrames = 100'000;

double microseconds_of(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

class Timed {
 public:
  explicit Timed(const std::string& path)
      : plan_(path, {.threads = 1}), context_(plan_, {}, {.real_time = true}) {
    std::mt19937 generator(path.size());
    std::normal_distribution<float> normal;
    for (const tfc::PortInfo& port : plan_.inputs()) {
      std::vector<float>& input = inputs_.emplace_back(port.count);
      std::ranges::generate(input, [&] { return normal(generator); });
      context_.bind_input(port.name, input.data(), input.size());
    }
  }

  double microseconds(clockid_t clock = CLOCK_MONOTONIC) {
    const double start = microseconds_of(clock);
    context_.run();
    return microseconds_of(clock) - start;
  }

  double mean_of_a_turn() {
    microseconds();
    double total = 0;
    int runs = 0;
    for (; total < kTurnMicroseconds; ++runs) total += microseconds();
    return total / runs;
  }

 private:
  tfc::Plan plan_;
  tfc::Context context_;
  std::deque<std::vector<float>> inputs_;
};

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

void print_slowest(Timed& plan, std::string_view clock_name, clockid_t clock) {
  std::vector<double> times(kFrames);
  std::ranges::generate(times, [&] { return plan.microseconds(clock); });
  std::println("{} frames, by {}: median {:.0f} µs, 99.9% within {:.0f}, slowest {:.0f}", kFrames,
               clock_name, quantile(times, 0.5), quantile(times, 0.999), quantile(times, 1));
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> paths(arguments + 1, arguments + count);
  std::deque<Timed> plans(paths.begin(), paths.end());
  std::vector<std::vector<double>> times(plans.size());
  std::vector<std::vector<double>> ratios(plans.size());
  for (int round = 0; round < kRounds; ++round) {
    for (auto&& [plan, own, ratio] : std::views::zip(plans, times, ratios)) {
      own.push_back(plan.mean_of_a_turn());
      ratio.push_back(own.back() / times[0].back());
    }
  }
  std::println("| Plan | µs | Times the first |\n|---|--:|--:|");
  for (const auto& [path, own, ratio] : std::views::zip(paths, times, ratios)) {
    std::println("| {} | {:.1f} | {:.2f} |", std::filesystem::path(path).stem().string(),
                 quantile(own, 0.5), quantile(ratio, 0.5));
  }
  print_slowest(plans.at(0), "the clock", CLOCK_MONOTONIC);
  print_slowest(plans.at(0), "the thread's own time", CLOCK_THREAD_CPUTIME_ID);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
