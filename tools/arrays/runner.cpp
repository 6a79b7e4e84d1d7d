#include "tools/arrays/runner.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ranges>
#include <set>

#include "kernels/threads/topology.hpp"
#include "runtime/load/variant_choice.hpp"
#include "support/failure.hpp"
#include "tools/arrays/inputs.hpp"

namespace tfc {
namespace {

std::shared_ptr<const LoadedPlan> loaded_from(CompiledPlan compiled) {
  const auto weights = std::make_shared<Buffer>(std::move(compiled.weights));
  std::vector<StoredTarget> targets = {*compiled.plan.target};
  for (const StoredPlan& variant : compiled.better) targets.push_back(*variant.target);
  const Int number = best_variant(targets, {});
  StoredPlan& plan = number == 0 ? compiled.plan : compiled.better[number - 1];
  const Int threads = plan.takes_physical_cores ? 0 : plan.threads;
  return std::make_shared<LoadedPlan>(
      PlanContents{.plan = std::move(plan), .weights = weights->bytes()}, weights,
      LoadOptions{.threads = threads});
}

/// Runs a plan that is cut for some count of threads on no more cores than there are.
class CappedRunner {
 public:
  explicit CappedRunner(CompiledPlan compiled)
      : threads_(std::min<Int>(compiled.plan.threads, usable_cores())),
        team_(threads_),
        runner_(std::move(compiled), {.pool = {.run = run_tasks, .self = this}}) {}

  Runner& runner() { return runner_; }

 private:
  static void run_tasks(void* self, std::size_t count, void (*task)(void*, std::size_t),
                        void* argument) {
    CappedRunner& capped = *static_cast<CappedRunner*>(self);
    std::atomic<std::size_t> next = 0;
    capped.team_.run(capped.threads_, [&](Int /*thread*/) {
      for (std::size_t index = next++; index < count; index = next++) task(argument, index);
    });
  }

  Int threads_;
  Team team_;
  Runner runner_;
};

}  // namespace

Runner::Runner(std::shared_ptr<const LoadedPlan> plan, const ExecutorOptions& options)
    : executor_(std::make_unique<Executor>(std::move(plan), options)) {
  const Entry& entry = *executor_->loaded().entry;
  for (const auto& [index, port] : std::views::enumerate(entry.inputs)) {
    const Array& array = inputs_.emplace_back(greatest_type(entry, *port));
    executor_->bind(PortKind::kInput, index, input_memory_.emplace_back().address_for(array),
                    port->dtype, array.type.count());
  }
  for (const auto& [index, port] : std::views::enumerate(entry.outputs)) {
    const Array& array = outputs_.emplace_back(Array::room_for(greatest_type(entry, *port)));
    executor_->bind(PortKind::kOutput, index, output_memory_.emplace_back().room_for(array),
                    port->dtype, array.type.count());
  }
}

Runner::Runner(CompiledPlan compiled, const ExecutorOptions& options)
    : Runner(loaded_from(std::move(compiled)), options) {}

const std::vector<Array>& Runner::outputs() {
  for (const auto& [index, output] : std::views::enumerate(outputs_)) {
    executor_->get_output_shape(index, output.type.shape);
    output_memory_[index].fetch(output);
  }
  return outputs_;
}

void Runner::set_input(Int index, Array array) {
  executor_->set_input_shape(index, array.type.shape);
  executor_->bind(PortKind::kInput, index, input_memory_[index].address_for(array),
                  array.type.dtype, array.type.count());
  inputs_[index] = std::move(array);
}

void Runner::read_inputs(const std::vector<NamedFile>& files,
                         const std::map<std::string, Shape>& shapes, double share) {
  const Entry& entry = *executor_->loaded().entry;
  std::map<Int, Int> extents_by_tag;
  std::set<Int> done;
  const auto take = [&](Int index, Array array) {
    for (const auto [tag, extent] : std::views::zip(entry.inputs[index]->shape, array.type.shape))
      extents_by_tag[tag] = extent;
    set_input(index, std::move(array));
    done.insert(index);
  };
  for (const auto& [name, shape] : shapes) {
    const Int index = executor_->find_port(PortKind::kInput, name);
    // This refuses a wrong shape before an array of that size is allocated.
    executor_->set_input_shape(index, shape);
    take(index, random_input(entry.inputs[index]->name, {entry.inputs[index]->dtype, shape}));
  }
  for (const auto& [name, path] : files) {
    const Int index = executor_->find_port(PortKind::kInput, name);
    const Port& port = *entry.inputs[index];
    take(index, read_input(port.name, port.dtype, ShapeBounds(entry, port.shape), path));
  }
  for (const auto& [index, port] : std::views::enumerate(entry.inputs)) {
    if (done.contains(index)) continue;
    const ShapeBounds bounds(entry, port->shape);
    Shape shape;
    for (const auto [tag, least, most] : std::views::zip(port->shape, bounds.least, bounds.most)) {
      const Int chosen = least + std::llround(share * static_cast<double>(most - least));
      shape.push_back(extents_by_tag.emplace(tag, chosen).first->second);
    }
    take(index, random_input(port->name, {port->dtype, shape}));
  }
}

FrameRunner frame_runner_of(Runner& runner) {
  const Entry& entry = *runner.executor().loaded().entry;
  const auto described = [&](const Ports& ports) {
    std::vector<SignalPort> all;
    for (const auto& port : ports) {
      const ShapeBounds bounds(entry, port->shape);
      all.push_back(signal_port(*port, bounds.least, bounds.most));
    }
    return all;
  };
  return {.inputs = described(entry.inputs),
          .outputs = described(entry.outputs),
          .run =
              [&runner](Signals frames) {
                for (auto& [index, frame] : frames) runner.set_input(index, std::move(frame));
                runner.executor().run();
                return std::vector(std::from_range,
                                   runner.outputs() | std::views::transform(copy_of));
              },
          .end_signal = [&runner](Int items) { return runner.executor().end_signal(items); }};
}

PlanRunner runner_for(CompiledPlan compiled) {
  const auto capped = std::make_shared<CappedRunner>(std::move(compiled));
  const std::shared_ptr<Runner> runner(capped, &capped->runner());
  PlanRunner plan{.run = [runner](const std::vector<TensorBytes>& inputs) {
    in_context([] { return "the model fails on a sample"; },
               [&] {
                 for (const auto& [index, input] : std::views::enumerate(inputs)) {
                   Array array({runner->inputs()[index].type.dtype, input.shape});
                   std::ranges::copy(input.bytes, array.data.data());
                   runner->set_input(index, std::move(array));
                 }
                 runner->executor().run();
               });
    std::vector<TensorBytes> outputs;
    for (const Array& array : runner->outputs())
      outputs.push_back({array.type.shape, array.bytes()});
    return outputs;
  }};
  if (!runner->executor().ports(PortKind::kState).empty())
    plan.reset_state = [runner] { runner->executor().state()->reset(); };
  return plan;
}

}  // namespace tfc
