#include "compiler/frontends/tensorflow/control/initialization.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/scope/bounds.hpp"
#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/control/lowerer.hpp"
#include "compiler/frontends/tensorflow/lowering/tables.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// An op that is not supported may do anything to its first input.
bool may_write(const NodeDef& node) {
  return !node.inputs.empty() && (has_role(node, kAssigns | kScatters | kFillsTable) ||
                                  row_of(node) == nullptr || !node.fault.empty());
}

/// The variable or the table behind a handle. Empty for any other tensor.
std::string resource_at(const Model& model, TensorRef handle) {
  for (std::size_t rest = model.nodes.size(); rest > 0; --rest) {
    const NodeDef& node = model.nodes[handle.node];
    if (node.inputs.empty() || !has_role(node, kPassesHandle)) break;
    handle = node.inputs[0];
  }
  return variable_name(model.nodes[handle.node]);
}

/// Why each variable or table was left without what `needed` would have written.
std::map<std::string, std::string> faults_of(const Lowerer& lowerer, const Ints& needed) {
  std::map<std::string, std::string> faults;
  for (const Int number : needed) {
    const NodeDef& node = lowerer.model().nodes[number];
    if (!lowerer.has_failed(number) || !may_write(node)) continue;
    const std::shared_ptr<const Fault> fault = lowerer.fault_of(number);
    for (const TensorRef input :
         std::span(node.inputs).first(node.fault.empty() ? 1 : node.inputs.size())) {
      faults.emplace(
          resource_at(lowerer.model(), input),
          text("the model's init op cannot give it its value: {}",
               fault ? fault->what() : text("node '{}' lies in a loop that fails", node.name)));
    }
  }
  return faults;
}

}  // namespace

void run_init_ops(Model& model, const std::vector<TensorRef>& ops) {
  if (ops.empty()) return;
  Graph graph;
  const std::set<std::string> no_state;
  BoundsInUse bounds;
  DatumScope scope(graph, no_state, bounds);
  scope.variables().begin_loading();
  const Dependencies dependencies(model);
  const Frames frames = find_frames(dependencies, ops);
  Lowerer lowerer(dependencies, frames, scope, {});
  lowerer.lower(frames.top_level);
  std::map<std::string, std::string> faults = faults_of(lowerer, dependencies.needed(ops));

  for (const Int number : iota(std::ssize(model.nodes))) {
    const std::string name = variable_name(model.nodes[number]);
    if (name.empty()) continue;
    const std::vector<std::string> parts =
        has_role(model.nodes[number], kTable)
            ? std::vector<std::string>(std::from_range, variables_of_table(name))
            : std::vector{name};
    std::vector<TensorRef> inputs;
    for (const std::string& part : parts) {
      if (!scope.variables().assigned().contains(part)) continue;
      const Expr value = scope.variables().read(part);
      if (!value.is_constant())
        faults.emplace(name,
                       "the model's init op is too much work to run at compile time; save its "
                       "result in the checkpoint");
      const Constant result{.type = value.type().fixed(), .data = value.value().constant};
      inputs.push_back(
          {.node = model.add_constant(part + "/initial", [result] { return Constant(result); })});
    }
    if (!inputs.empty()) model.nodes[number].inputs = std::move(inputs);
    if (faults.contains(name)) model.nodes[number].fault = faults.at(name);
  }
}

void fill_tables(Model& model) {
  std::vector<TensorRef> fillers;
  for (const auto& [number, node] : std::views::enumerate(model.nodes)) {
    if (node.is_top_level && has_role(node, kFillsTable)) fillers.push_back({.node = number});
  }
  run_init_ops(model, fillers);
}

}  // namespace tfc::tf
