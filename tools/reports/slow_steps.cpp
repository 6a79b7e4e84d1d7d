#include "tools/reports/slow_steps.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "kernels/contract/kernel.hpp"
#include "runtime/load/stored_step.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr double kNotableShare = 0.2;
/// About ten microseconds.
constexpr double kNotableCycles = 30'000;
constexpr std::size_t kMostNamedSteps = 5;

struct SlowStep {
  double cycles;
  std::string name;
};

/// The portable kernel moves data at the speed of memory, which no other would beat.
bool is_slow(const StoredStep* step) {
  return step->kernel == portable_kernel().name &&
         !std::ranges::all_of(
             step->ops, [](const auto& operation) { return Op(operation->op).only_moves_data(); });
}

double cycles_of(const Step& step, std::string_view kernel_name, const CompileOptions& options) {
  const auto fast = std::ranges::find(options.kernels, kernel_name, &Kernel::name);
  const Kernel& kernel = fast != options.kernels.end() ? **fast : portable_kernel();
  const std::optional<Offer> offer = offer_of(kernel, step, options.target);
  return offer ? offer->cost : 0;
}

}  // namespace

std::string slow_steps_note(const Entry& entry, const CompileOptions& options) {
  const auto steps = kernel_steps(entry.steps);
  if (!options.optimizes || std::ranges::none_of(steps, is_slow)) return {};
  std::vector<SlowStep> slow;
  double all_cycles = 0;
  double slow_cycles = 0;
  for (const StoredStep* stored : steps) {
    const UnpackedStep unpacked(entry, *stored);
    const std::optional<Step> example = unpacked.measures() ? std::nullopt : unpacked.example();
    if (!example) continue;
    const Step& step = *example;
    const double cycles = cycles_of(step, stored->kernel, options);
    all_cycles += cycles;
    if (!is_slow(stored)) continue;
    slow_cycles += cycles;
    slow.push_back(
        {.cycles = cycles, .name = text("{} at '{}'", step.name(), join(stored->nodes, "', '"))});
  }
  if (all_cycles < kNotableCycles || slow_cycles <= kNotableShare * all_cycles) return {};

  const auto percent = [&](double cycles) { return std::lround(100 * cycles / all_cycles); };
  std::ranges::stable_sort(slow, std::greater(), &SlowStep::cycles);
  std::string note =
      text("portable steps, which have no generated kernel, are estimated at {}% of the time:",
           percent(slow_cycles));
  for (const auto& [cycles, name] : slow | std::views::take(kMostNamedSteps))
    note += text("\n  {}% {}", percent(cycles), name);
  if (slow.size() > kMostNamedSteps) note += text("\n  and {} more", slow.size() - kMostNamedSteps);
  return note;
}

}  // namespace tfc
