#include "tools/reports/slow_steps.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "kernels/contract/kernel.hpp"
#include "runtime/load/stored_step.hpp"
#include "schema/features.hpp"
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

bool works_on_rows(const Operation& operation) {
  return std::ranges::contains(std::array{kStrings, kSegmentOps, kBeamSearchOp},
                               operation.op.traits().feature);
}

/// Whether the step is on strings or segments, or computes their indices. The portable kernel is
/// meant for those, and their sizes are estimated from bounds that are far above usual ones.
bool is_row_work(const Step& step, bool entry_has_rows) {
  if (std::ranges::any_of(step.ops, works_on_rows)) return true;
  const auto holds_floats = [](const auto& tensor) {
    return is_float(real_part_of(tensor.type.dtype));
  };
  const auto multiplies = [](const Operation& operation) { return operation.op.is_product(); };
  return entry_has_rows && std::ranges::none_of(step.tensors, holds_floats) &&
         std::ranges::none_of(step.ops, multiplies);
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
  const bool has_rows = std::ranges::any_of(steps, [&](const StoredStep* stored) {
    return std::ranges::any_of(UnpackedStep(entry, *stored).step.ops, works_on_rows);
  });
  std::vector<SlowStep> slow;
  double all_cycles = 0;
  double slow_cycles = 0;
  for (const StoredStep* stored : steps) {
    const UnpackedStep unpacked(entry, *stored);
    const std::optional<Step> example = unpacked.measures() ? std::nullopt : unpacked.example();
    if (!example || is_row_work(*example, has_rows)) continue;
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
