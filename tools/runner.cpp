#include "tools/runner.hpp"

#include <algorithm>
#include <iostream>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

std::shared_ptr<const LoadedPlan> loaded_from(CompiledPlan compiled) {
  const auto weights = std::make_shared<Buffer>(std::move(compiled.weights));
  const Int threads = compiled.plan.threads;
  return std::make_shared<LoadedPlan>(
      PlanContents{.plan = std::move(compiled.plan), .weights = weights->bytes()}, weights,
      LoadOptions{.threads = threads});
}

void check_fit(const Port& port, const std::string& path, const Type& held) {
  if (held == type_of(port)) return;
  fail("input '{}' is {}, but {} holds {}; {}", port.name, to_string(type_of(port)), path,
       to_string(held),
       held.shape == port.shape ? text("convert the array with astype('{}')", name_of(port.dtype))
                                : "reshape the array, or compile for its shape with --input");
}

}  // namespace

Runner::Runner(std::shared_ptr<const LoadedPlan> plan, const ExecutorOptions& options)
    : executor_(std::make_unique<Executor>(std::move(plan), options)) {
  for (const PortKind kind : {PortKind::kInput, PortKind::kOutput}) {
    for (const auto& [index, port] : std::views::enumerate(executor_->ports(kind))) {
      const Array& array =
          (kind == PortKind::kInput ? inputs_ : outputs_).emplace_back(type_of(*port));
      executor_->bind(kind, index, array.data.data(), port->dtype, array.type.count());
    }
  }
}

Runner::Runner(CompiledPlan compiled, const ExecutorOptions& options)
    : Runner(loaded_from(std::move(compiled)), options) {}

std::vector<std::string> Runner::read_inputs(const std::vector<Assignment>& files) {
  std::vector<const std::string*> paths(inputs_.size());
  for (const auto& [name, path] : files)
    paths[executor_->find_port(PortKind::kInput, name)] = &path;
  std::vector<std::string> others;
  for (const auto& [port, path, input] :
       std::views::zip(executor_->ports(PortKind::kInput), paths, inputs_)) {
    std::seed_seq seed(port->name.begin(), port->name.end());
    std::mt19937 generator(seed);
    const Array array = path != nullptr ? read_npy(*path) : random_array(input.type, generator);
    if (path == nullptr) others.push_back(port->name);
    if (path != nullptr) check_fit(*port, *path, array.type);
    std::ranges::copy(array.data.bytes(), input.data.data());
  }
  return others;
}

PlanRunner runner_for(CompiledPlan compiled) {
  const auto runner = std::make_shared<Runner>(std::move(compiled));
  PlanRunner plan{.run = [runner](const std::vector<Bytes>& inputs) {
    for (const auto& [bytes, array] : std::views::zip(inputs, runner->inputs()))
      std::ranges::copy(bytes, array.data.data());
    in_context([] { return "the model fails on a sample"; }, [&] { runner->executor().run(); });
    std::vector<Bytes> outputs;
    for (const Array& array : runner->outputs()) outputs.emplace_back(array.data.bytes());
    return outputs;
  }};
  if (!runner->executor().ports(PortKind::kState).empty())
    plan.reset_state = [runner] { runner->executor().state()->reset(); };
  return plan;
}

std::shared_ptr<const LoadedPlan> load_plan(const RunArguments& arguments) {
  auto plan = LoadedPlan::from_file(arguments.plan, {.threads = arguments.threads});
  if (!plan->note().empty()) std::cerr << "tfc: note: " << plan->note() << '\n';
  return plan;
}

ExecutorOptions executor_options(const StoredPlan& plan, const RunArguments& arguments) {
  ExecutorOptions options{.entry = arguments.entry, .max_iterations = arguments.max_iterations};
  if (!arguments.entry.empty() || plan.entries.size() == 1) return options;
  std::vector<NamedShape> shapes;
  shapes.reserve(arguments.inputs.size());
  for (const auto& [name, path] : arguments.inputs)
    shapes.push_back({name, read_npy(path).type.shape});
  options.entry = find_entry(plan, shapes).name;
  std::cerr << "tfc: note: using entry '" << options.entry << "'; choose another with --entry\n";
  return options;
}

}  // namespace tfc
