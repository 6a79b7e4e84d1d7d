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
      threads);
}

}  // namespace

Runner::Runner(std::shared_ptr<const LoadedPlan> plan, std::string_view entry)
    : executor_(std::move(plan), entry) {
  for (const Direction direction : {Direction::kInput, Direction::kOutput}) {
    for (const auto& [index, port] : std::views::enumerate(executor_.ports(direction))) {
      const Array& array =
          (direction == Direction::kInput ? inputs_ : outputs_).emplace_back(type_of(*port));
      executor_.bind(direction, index, array.data.data(), port->dtype, array.type.count());
    }
  }
}

Runner::Runner(CompiledPlan compiled) : Runner(loaded_from(std::move(compiled))) {}

std::vector<std::string> Runner::read_inputs(const std::vector<Assignment>& files) {
  std::vector<const std::string*> paths(inputs_.size());
  for (const auto& [name, path] : files)
    paths[executor_.find_port(Direction::kInput, name)] = &path;
  std::vector<std::string> others;
  for (const auto& [port, path, input] :
       std::views::zip(executor_.ports(Direction::kInput), paths, inputs_)) {
    std::seed_seq seed(port->name.begin(), port->name.end());
    std::mt19937 generator(seed);
    const Array array = path != nullptr ? read_npy(*path) : random_array(input.type, generator);
    if (path == nullptr) others.push_back(port->name);
    if (path != nullptr && array.type != input.type) {
      fail(
          "input '{}' is {}, but {} holds {}; convert the array, or compile for its shape with "
          "--input",
          port->name, to_string(input.type), *path, to_string(array.type));
    }
    std::ranges::copy(array.data.bytes(), input.data.data());
  }
  return others;
}

std::shared_ptr<const LoadedPlan> load_plan(const RunArguments& arguments) {
  auto plan = LoadedPlan::from_file(arguments.plan, arguments.threads);
  if (!plan->note().empty()) std::cerr << "tfc: note: " << plan->note() << '\n';
  return plan;
}

}  // namespace tfc
