#include "compiler/fusion/bound_step.hpp"

#include <algorithm>

namespace tfc {

BoundStep::BoundStep(const Graph& graph, const std::vector<NodeId>& nodes)
    : origin{.guard = graph.node(nodes[0]).origin.guard}, body(graph.node(nodes[0]).body) {
  std::map<ValueId, Int> tensor_of;
  const auto add = [&](ValueId id, Role role) {
    const Type& type = graph.value(id).type;
    step.tensors.push_back({.type = type, .layout = plain_layout(type.shape), .role = role});
    values.push_back(id);
    return tensor_of[id] = std::ssize(values) - 1;
  };
  const auto is_inside = [&](NodeId reader) { return std::ranges::contains(nodes, reader); };
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    origin.add_sources(node.origin.sources);
    Operation operation{.op = node.op};
    for (const ValueId input : node.inputs) {
      const bool is_constant = graph.value(input).constant != nullptr;
      const auto known = tensor_of.find(input);
      operation.inputs.push_back(is_constant || known == tensor_of.end()
                                     ? add(input, is_constant ? Role::kConstant : Role::kInput)
                                     : known->second);
    }
    for (const ValueId output : node.outputs) {
      const std::vector<NodeId>& readers = graph.value(output).readers;
      const bool stays_inside = !readers.empty() && std::ranges::all_of(readers, is_inside);
      operation.outputs.push_back(add(output, stays_inside ? Role::kInternal : Role::kOutput));
    }
    step.ops.push_back(std::move(operation));
  }
}

std::vector<Choice> allowed_choices(const Step& step, const CompileOptions& options) {
  std::vector<const Kernel*> kernels(std::from_range, all_kernels());
  std::erase_if(kernels, [&](const Kernel* kernel) {
    if (kernel == &portable_kernel()) return false;
    return !options.optimizes || (!options.allows_winograd && kernel->name.contains("winograd"));
  });
  return choices_for(step, options.target, kernels);
}

}  // namespace tfc
