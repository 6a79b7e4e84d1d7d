// Models the speed-up of plans on more cores than this machine has:
//
//   build/bench/many_cores [--steps] [--threads=N] PLAN...
//
// A plan is loaded for the many threads, so its steps are cut as they would be there. One core then
// does each thread's share in turn, with no stealing, and times it. Before each share, L2 is filled
// with other data, so that all its operands, its scratch memory and its code come from further
// away.
//
// A step takes its serial time, and for each run of the team the slowest share and the cost model's
// barrier. It takes no less than its weights need at the cost model's bandwidth of main memory. The
// speed-up is over the measured time of the same plan on one thread. Each time is the least of
// several runs. The model leaves out a lower clock on many busy cores, contention for L3, and NUMA.

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <numeric>
#include <print>

#include "kernels/contract/cost.hpp"
#include "kernels/weights/packing.hpp"
#include "runtime/load/stored_step.hpp"
#include "support/failure.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc {
namespace {

constexpr int kRuns = 15;
constexpr double kCyclesPerSecond = 3e9;
/// More than any core's L2.
constexpr Int kEvictionBytes = Int{3} << 20;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// One run of the team.
struct Phase {
  Int parts = 0;
  /// For each thread.
  std::vector<double> seconds;
};

struct StepTimes {
  double serial = std::numeric_limits<double>::infinity();
  std::vector<Phase> phases;
};

/// Runs a plan on a pool that makes a team's calls in turn, and keeps the least time of each.
class TurnTimer {
 public:
  explicit TurnTimer(const std::shared_ptr<const LoadedPlan>& plan)
      : runner_(plan, {.pool = {.run = run_in_turns, .self = this, .parts = &parts_}}),
        steps_(runner_.executor().loaded().instructions.size()) {
    runner_.read_inputs({});
    std::ranges::fill(other_data_.bytes(), std::byte{1});
  }

  const LoadedEntry& entry() { return runner_.executor().loaded(); }
  const std::vector<StepTimes>& steps() const { return steps_; }

  void run() {
    seconds_.assign(steps_.size(), 0);
    in_pool_.assign(steps_.size(), 0);
    phases_done_.assign(steps_.size(), 0);
    runner_.executor().run(seconds_);
    for (std::size_t i = 0; i < steps_.size(); ++i)
      steps_[i].serial = std::min(steps_[i].serial, seconds_[i] - in_pool_[i]);
  }

 private:
  static void run_in_turns(void* self, std::size_t count, void (*task)(void*, std::size_t),
                           void* argument) {
    TurnTimer& timer = *static_cast<TurnTimer*>(self);
    const double start = seconds_now();
    const std::size_t step = timer.current_step();
    Phase& phase = timer.next_phase(step, count);
    for (std::size_t thread = 0; thread < count; ++thread) {
      timer.evict_l2();
      const double before = seconds_now();
      task(argument, thread);
      phase.seconds[thread] = std::min(phase.seconds[thread], seconds_now() - before);
    }
    timer.evict_l2();
    timer.in_pool_[step] += seconds_now() - start;
  }

  /// A step's time is noted when it ends.
  std::size_t current_step() {
    std::size_t step = 0;
    while (seconds_.at(step) > 0 || !entry().instructions[step].routine.run) ++step;
    return step;
  }

  Phase& next_phase(std::size_t step, std::size_t threads) {
    std::vector<Phase>& phases = steps_[step].phases;
    const Int parts = std::exchange(parts_, 0);
    if (phases_done_[step] == phases.size()) {
      phases.push_back({.parts = parts > 0 ? parts : static_cast<Int>(threads),
                        .seconds = std::vector(threads, std::numeric_limits<double>::infinity())});
    }
    return phases[phases_done_[step]++];
  }

  void evict_l2() const {
    const volatile std::byte* data = other_data_.data();
    for (Int at = 0; at < other_data_.size(); at += kAlignment)
      static_cast<void>(std::byte{data[at]});
  }

  Int parts_ = 0;
  Runner runner_;
  std::vector<StepTimes> steps_;
  Buffer other_data_{kEvictionBytes};
  // For each step, in the run that is under way.
  std::vector<double> seconds_;
  std::vector<double> in_pool_;
  std::vector<std::size_t> phases_done_;
};

Int weight_bytes_of(const LoadedEntry& loaded, const Instruction& instruction, const Isa& isa) {
  const Step step = UnpackedStep(*loaded.entry, *instruction.step).step;
  // A table is not read whole.
  if (std::ranges::any_of(step.ops, &Op::is<Gather>, &Operation::op)) return 0;
  const Terms terms =
      instruction.kernel->terms(step, instruction.step->settings, isa, 1).value_or(Terms());
  Int bytes = 0;
  for (const Int index : step.with_role(Role::kConstant))
    bytes += packed_bytes(step.tensors[index].type, terms.layout_of(step, index));
  return bytes;
}

/// Of a step or a plan. All but `parts` are seconds.
struct Estimate {
  double alone = 0;
  double modelled = 0;
  /// The work of all threads together, and that of the slowest.
  double work = 0;
  double slowest = 0;
  /// The fewest of any phase.
  Int parts = 1;

  double balance(Int threads) const { return work / slowest / static_cast<double>(threads); }
};

Estimate estimate(const StepTimes& step, Int weight_bytes) {
  Estimate estimate{.work = step.serial, .slowest = step.serial};
  double barriers = 0;
  for (const Phase& phase : step.phases) {
    estimate.work += std::reduce(phase.seconds.begin(), phase.seconds.end());
    estimate.slowest += std::ranges::max(phase.seconds);
    barriers += team_cycles(std::ssize(phase.seconds)) / kCyclesPerSecond;
  }
  if (!step.phases.empty()) estimate.parts = std::ranges::min(step.phases, {}, &Phase::parts).parts;
  estimate.modelled =
      std::max(estimate.slowest, shared_memory_cycles(weight_bytes) / kCyclesPerSecond) + barriers;
  return estimate;
}

void report(const std::string& path, Int threads, bool shows_steps) {
  const auto plan = LoadedPlan::from_file(path, {.threads = threads, .allows_onednn = false});
  TurnTimer many(plan);
  TurnTimer one(LoadedPlan::from_file(path, {.threads = 1, .allows_onednn = false}));
  for (const Instruction& instruction : many.entry().instructions) {
    require(instruction.kind == Instruction::Kind::kRun && !instruction.is_ranged(),
            "{} has control flow or ranged sizes, which the model does not cover", path);
  }
  for (int run = 0; run < kRuns; ++run) {
    many.run();
    // The first run brings back what the other plan has pushed out of the caches.
    one.run();
    one.run();
  }
  const auto print = [&](std::string_view name, const Estimate& row, std::string_view parts) {
    std::println("| {} | {} | {} | {:.2f} | {:.2f} | {:.3f} | {:.3f} | {:.1f} |", name, threads,
                 parts, row.balance(threads), row.work / row.alone, row.alone * 1e3,
                 row.modelled * 1e3, row.alone / row.modelled);
  };
  // A small model has a variant for one thread, whose steps may be others.
  const auto nodes_of = [](const Instruction& instruction) { return instruction.step->nodes; };
  const bool has_same_steps = std::ranges::equal(many.entry().instructions,
                                                 one.entry().instructions, {}, nodes_of, nodes_of);
  Estimate all;
  for (const StepTimes& step : one.steps()) all.alone += step.serial;
  double with_enough_parts = 0;
  for (std::size_t i = 0; i < many.steps().size(); ++i) {
    const Instruction& instruction = many.entry().instructions[i];
    if (!instruction.routine.run) continue;
    Estimate step =
        estimate(many.steps()[i], weight_bytes_of(many.entry(), instruction, plan->isa()));
    step.alone = has_same_steps ? one.steps()[i].serial : std::numeric_limits<double>::quiet_NaN();
    if (shows_steps)
      print(text("{} {}", i, instruction.kernel->name), step, text("{}", step.parts));
    all.modelled += step.modelled;
    all.work += step.work;
    all.slowest += step.slowest;
    if (2 * step.parts > threads) with_enough_parts += step.work;
  }
  print(std::filesystem::path(path).stem().string(), all,
        text("{:.0f}%", 100 * with_enough_parts / all.work));
}

void report_all(std::span<char*> words) {
  constexpr std::string_view kThreadsFlag = "--threads=";
  std::vector<Int> counts = {8, 32, 64};
  bool shows_steps = false;
  std::println(
      "Parts: of a step, their number; of a model, the share of its work in steps with parts for "
      "most threads.\nBalance: the mean thread's time over the slowest's. Work: all threads' time "
      "over one thread's.\n\n"
      "| Model | Threads | Parts | Balance | Work | One thread, ms | Modelled ms | Modelled "
      "speed-up "
      "|\n|---|--:|--:|--:|--:|--:|--:|--:|");
  for (const std::string word : words) {
    if (word == "--steps") {
      shows_steps = true;
    } else if (word.starts_with(kThreadsFlag)) {
      counts = {std::stoll(word.substr(kThreadsFlag.size()))};
    } else {
      for (const Int threads : counts) report(word, threads, shows_steps);
    }
  }
}

}  // namespace
}  // namespace tfc

int main(int count, char** words) try {
  tfc::report_all(std::span(words, count).subspan(1));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
