#include "compiler/frontends/tensorflow/entry/description.hpp"

#include <ranges>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/analysis/declarations.hpp"
#include "compiler/frontends/tensorflow/analysis/likely_outputs.hpp"
#include "compiler/frontends/tensorflow/entry/ports.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

TensorDescription tensor_description(const Model& model, const std::string& name, TensorRef tensor,
                                     const PartialShape& shape) {
  TensorDescription described{
      .name = name, .shape = shape, .quantization = model.quantization_of(tensor)};
  if (const auto type = declared_dtype(model, tensor))
    described.dtype = type->dtype ? std::string(name_of(*type->dtype)) : type->name;
  return described;
}

std::vector<TensorDescription> described(const Model& model,
                                         const std::vector<TensorRef>& tensors) {
  std::vector<TensorDescription> all;
  for (const TensorRef tensor : tensors)
    all.push_back(
        tensor_description(model, model.name_of(tensor), tensor, declared_shape(model, tensor)));
  return all;
}

std::vector<TensorDescription> described(const Model& model,
                                         const std::vector<SignaturePort>& ports) {
  std::vector<TensorDescription> all;
  for (const auto& [key, tensor, shape] : ports) {
    all.push_back(tensor.empty()
                      ? TensorDescription{.name = key}
                      : tensor_description(model, key, model.find_written(tensor), shape));
  }
  return all;
}

std::vector<TensorRef> placeholders_of(const Model& model) {
  std::vector<TensorRef> placeholders;
  for (const auto& [number, node] : std::views::enumerate(model.nodes)) {
    if (node.is_top_level && has_role(node, kPlaceholder)) placeholders.push_back({.node = number});
  }
  return placeholders;
}

/// In a model with signatures, only the nodes that those need: a SavedModel also has ops that save
/// and restore it.
std::vector<bool> nodes_in_use(const Model& model) {
  std::vector<bool> is_used(model.nodes.size(), model.signatures.empty());
  Ints pending;
  for (const Signature& signature : std::views::values(model.signatures)) {
    for (const SignaturePort& port : signature.outputs) {
      if (port.tensor.empty()) continue;
      pending.insert(pending.end(),
                     {model.find_written(port.tensor).node, model.find_tensor(port.tensor).node});
    }
  }
  while (!pending.empty()) {
    const Int number = pending.back();
    pending.pop_back();
    if (is_used[number]) continue;
    is_used[number] = true;
    for (const TensorRef input : model.nodes[number].inputs) pending.push_back(input.node);
    pending.append_range(model.nodes[number].control_inputs);
  }
  return is_used;
}

}  // namespace

ModelDescription description_of(const Model& model) {
  ModelDescription description{.default_signature = default_signature(model)};
  for (const auto& [key, signature] : model.signatures) {
    description.signatures[key] = {.inputs = described(model, signature.inputs),
                                   .outputs = described(model, signature.outputs),
                                   .arguments = signature.arguments};
  }
  if (model.signatures.empty()) {
    description.likely_ports = {.inputs = described(model, placeholders_of(model)),
                                .outputs = described(model, likely_outputs(model))};
  }
  for (const auto& [node, is_used] : std::views::zip(model.nodes, nodes_in_use(model))) {
    if (!is_used || node.stand_ins) continue;
    OpDescription& op = description.ops[node.op];
    op.nodes.push_back(node.name);
    op.is_supported = row_of(node) != nullptr;
  }
  return description;
}

}  // namespace tfc::tf
