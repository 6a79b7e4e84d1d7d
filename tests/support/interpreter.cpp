#include "tests/support/interpreter.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"

namespace tfc::test {
namespace {

using Tensors = std::vector<ConstantData>;

bool is_true(const ConstantData& flag) { return *flag->data() != std::byte{0}; }

/// The results of a node that does not run. As floats they are NaN.
Tensors undefined(const Vector<SymbolicType>& types) {
  Tensors results;
  for (const Type& type : fixed_types(types)) {
    results.push_back(std::make_shared<Buffer>(type.bytes()));
    std::ranges::fill(results.back()->bytes(), std::byte{0xFF});
  }
  return results;
}

Tensors repeated(const Graph& body, Tensors operands) {
  while (is_true(operands[0])) std::ranges::copy(interpret(body, operands), operands.begin());
  operands.resize(body.outputs().size());
  return operands;
}

Tensors folded(const Op& op, const Vector<SymbolicType>& types, const Tensors& operands) {
  Graph scratch;
  ValueIds constants;
  for (const auto& [type, data] : std::views::zip(types, operands))
    constants.push_back(scratch.add_constant(type.fixed(), data));
  Tensors results;
  for (const ValueId id : scratch.add(op, constants)) {
    require(scratch.value(id).constant != nullptr, "{} is too large to interpret", op.name());
    results.push_back(scratch.value(id).constant);
  }
  return results;
}

}  // namespace

Tensors interpret(const Graph& graph, const Tensors& inputs) {
  Tensors values;
  for (ValueId id = 0; id < graph.mark().values; ++id) values.push_back(graph.value(id).constant);
  for (const auto& [input, data] : std::views::zip(graph.inputs(), inputs))
    values[input.value] = data;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    Tensors operands;
    for (const ValueId input : node.inputs) operands.push_back(values[input]);
    const bool runs = node.origin.guard == kNone || is_true(values[node.origin.guard]);
    const Tensors results = !runs       ? undefined(graph.types(node.outputs))
                            : node.body ? repeated(*node.body, operands)
                                        : folded(node.op, graph.types(node.inputs), operands);
    for (const auto& [output, data] : std::views::zip(node.outputs, results)) values[output] = data;
  }
  Tensors outputs;
  for (const NamedValue& output : graph.outputs()) outputs.push_back(values[output.value]);
  return outputs;
}

}  // namespace tfc::test
