#include "compiler/frontends/tensorflow/model/model.hpp"

#include "compiler/contract/limits.hpp"
#include "support/failure.hpp"

namespace tfc::tf {

DType DataType::supported() const {
  if (!dtype) fail("dtype {} is not supported", name);
  return *dtype;
}

const Attribute* NodeDef::find(std::string_view attribute) const {
  if (!attributes) return nullptr;
  const auto found = attributes->find(attribute);
  return found != attributes->end() ? &found->second : nullptr;
}

std::string NodeDef::string(std::string_view attribute) const {
  const Attribute* found = find(attribute);
  return found != nullptr && !found->strings.empty() ? found->strings[0] : "";
}

Int Model::add(NodeDef node) {
  node_numbers.emplace(node.name, nodes.size());
  nodes.push_back(std::move(node));
  return std::ssize(nodes) - 1;
}

Int Model::add_constant(std::string name, std::function<Constant()> value) {
  return add({.name = std::move(name),
              .op = "Const",
              .attributes = std::make_shared<Attributes>(
                  Attributes{{"value", {.tensor = std::move(value)}}})});
}

TensorRef Model::resolved(TensorRef tensor) const {
  const auto& stand_ins = nodes[tensor.node].stand_ins;
  return stand_ins && tensor.index < std::ssize(*stand_ins) ? (*stand_ins)[tensor.index] : tensor;
}

std::optional<PortQuantization> Model::quantization_of(TensorRef tensor) const {
  auto found = quantizations.find(tensor);
  if (found == quantizations.end()) found = quantizations.find(resolved(tensor));
  return found != quantizations.end() ? std::optional(found->second) : std::nullopt;
}

TensorRef Model::source_of(TensorRef tensor) const {
  // Longer chains are not real, and may be cycles.
  constexpr Int kLongestChain = 4 * kMaxCallDepth;
  for (Int length = 0; length < kLongestChain; ++length) {
    const NodeDef& node = nodes[tensor.node];
    if (node.op != "Identity" || node.inputs.size() != 1 || tensor.index != 0) break;
    tensor = node.inputs[0];
  }
  return tensor;
}

}  // namespace tfc::tf
