#include "tools/reports/profile.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"
#include "tools/reports/layer_names.hpp"
#include "tools/reports/sized_step.hpp"
#include "tools/reports/step_text.hpp"
#include "tools/reports/table.hpp"
#include "tools/reports/timing.hpp"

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

Profile profile_of(Runner& runner, std::size_t runs) {
  Executor& executor = runner.executor();
  const LoadedEntry& loaded = executor.loaded();
  std::vector<std::vector<double>> samples(loaded.instructions.size());
  for (std::size_t run = 0; run < runs; ++run) {
    std::vector<double> seconds(samples.size());
    executor.run(seconds);
    for (const auto [all, one] : std::views::zip(samples, seconds)) all.push_back(one);
  }
  Profile profile{.entry = loaded.entry};
  for (const Array& input : runner.inputs()) profile.input_shapes.push_back(input.type.shape);
  for (const auto& [instruction, all] : std::views::zip(loaded.instructions, samples)) {
    if (instruction.step->control != Control::Kernel) continue;
    profile.steps.push_back({.stored = instruction.step,
                             .step = step_at(*loaded.entry, *instruction.step, executor.sizes()),
                             .kernel = running_kernel_text(executor, instruction),
                             .ms = median(all) * 1e3});
  }
  return profile;
}

Json totals_by_op(const Entry& entry, const std::vector<StepTime>& times) {
  struct Total {
    std::string op;
    Int steps = 0;
    double ms = 0;
  };
  std::vector<Total> totals;
  std::size_t number = 0;
  for (const StoredStep* step : kernel_steps(entry.steps)) {
    const std::string op = main_op(*step);
    const auto found = std::ranges::find(totals, op, &Total::op);
    Total& total = found != totals.end() ? *found : totals.emplace_back(op);
    ++total.steps;
    if (!times.empty()) total.ms += times[number++].ms;
  }
  std::ranges::stable_sort(totals, std::greater(),
                           [](const Total& total) { return std::pair(total.ms, total.steps); });
  Json all = Json::array();
  for (const auto& [op, steps, ms] : totals)
    all.push_back({{"op", op}, {"steps", steps}, {"ms", ms}});
  return all;
}

std::string input_shapes_text(const Profile& profile) {
  std::vector<std::string> inputs;
  for (const auto& [port, shape] : std::views::zip(profile.entry->inputs, profile.input_shapes))
    inputs.push_back(text("{}: {}", port->name, to_string(shape)));
  return inputs.empty() ? "of no input" : join(inputs);
}

Json profile_json(const Profile& profile) {
  Json shapes = Json::object();
  for (const auto& [port, shape] : std::views::zip(profile.entry->inputs, profile.input_shapes))
    shapes[port->name] = shape;
  const LayerNames layers(*profile.entry);
  Json steps = Json::array();
  for (const StepTime& time : profile.steps) {
    steps.push_back({{"op", time.step.name()},
                     {"kernel", time.kernel},
                     {"ms", time.ms},
                     {"gflops", time.gflops()},
                     {"tensors", tensors_text(time.step)},
                     {"nodes", time.stored->nodes},
                     {"layers", layers.of(*time.stored)}});
  }
  return {
      {"shapes", shapes}, {"steps", steps}, {"ops", totals_by_op(*profile.entry, profile.steps)}};
}

std::string profile_text(const Profile& profile) {
  const LayerNames layers(*profile.entry);
  double all_ms = 0;
  std::vector<Row> steps = {{"      ms", "GFLOP/s", "layers", "op", "kernel", "tensors"}};
  for (const StepTime& time : profile.steps) {
    all_ms += time.ms;
    steps.push_back({text("{:8.3f}", time.ms), text("{:7.1f}", time.gflops()),
                     layers.text_of(*time.stored), time.step.name(), time.kernel,
                     tensors_text(time.step)});
  }
  std::vector<Row> totals = {{"      ms", " share", "steps", "op"}};
  for (const Json& total : totals_by_op(*profile.entry, profile.steps)) {
    const double ms = total["ms"];
    totals.push_back({text("{:8.3f}", ms), text("{:5.1f}%", all_ms > 0 ? 100 * ms / all_ms : 0),
                      text("{:5}", total["steps"].get<Int>()), total["op"]});
  }
  return text("{}\n{}\nprofiled at the shapes {}\n", aligned(steps), aligned(totals),
              input_shapes_text(profile));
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
