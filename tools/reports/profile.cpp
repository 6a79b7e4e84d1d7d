#include "tools/reports/profile.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"
#include "tools/reports/sized_step.hpp"
#include "tools/reports/step_text.hpp"

namespace tfc {
namespace {

std::string tensors_text(const Step& step) {
  return join(tensor_texts(step, Role::kInput)) + " -> " + join(tensor_texts(step, Role::kOutput));
}

std::string running_kernel_text(const Executor& executor, const Instruction& instruction) {
  const std::string_view name =
      executor.kernel_of(&instruction - executor.loaded().instructions.data()).name;
  return name == instruction.step->kernel ? kernel_text(*instruction.step) : std::string(name);
}

Json trace_event(const std::string& name, const std::string& category, double start,
                 double seconds) {
  return {{"name", name},         {"cat", category}, {"ph", "X"}, {"ts", start * 1e6},
          {"dur", seconds * 1e6}, {"pid", 1},        {"tid", 1}};
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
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
    const Step step = step_at(*loaded.entry, *instruction.step, executor.sizes());
    const double seconds = median(all);
    steps.push_back({{"op", step.name()},
                     {"kernel", running_kernel_text(executor, instruction)},
                     {"ms", seconds * 1e3},
                     {"gflops", seconds > 0 ? step.flops() / seconds / 1e9 : 0},
                     {"tensors", tensors_text(step)},
                     {"nodes", instruction.step->nodes}});
  }
  return steps;
}

Json trace_of(Executor& executor, std::size_t runs) {
  const LoadedEntry& loaded = executor.loaded();
  std::vector steps(runs, std::vector<double>(loaded.instructions.size()));
  std::vector<double> totals;
  for (std::vector<double>& seconds : steps)
    totals.push_back(seconds_of([&] { executor.run(seconds); }));

  Json events = Json::array();
  double run_start = 0;
  for (const auto& [total, each] : std::views::zip(totals, steps)) {
    events.push_back(trace_event(loaded.entry->name, "run", run_start, total));
    double start = run_start;
    for (const auto& [instruction, seconds] : std::views::zip(loaded.instructions, each)) {
      // Tests and skipped steps have no time.
      if (seconds == 0) continue;
      const Step step = step_at(*loaded.entry, *instruction.step, executor.sizes());
      events.push_back(trace_event(step.name(), "step", start, seconds));
      events.back()["args"] = {{"kernel", running_kernel_text(executor, instruction)},
                               {"tensors", tensors_text(step)},
                               {"nodes", join(instruction.step->nodes)}};
      start += seconds;
    }
    run_start += total;
  }
  return {{"traceEvents", events}};
}

}  // namespace tfc
