#include "compiler/frontends/tflite/graph/translation.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/tensorflow/control/initialization.hpp"
#include "compiler/frontends/tflite/graph/quantized_parts.hpp"
#include "compiler/frontends/tflite/graph/subgraph_copy.hpp"

namespace tfc::tflite {
namespace {

/// With a shape signature, only the extents that it leaves open can be chosen. With none, any
/// can, as in LiteRT.
tf::TensorRef add_placeholder(Translation& all, const Tensor& tensor) {
  tf::Attributes attributes = {{"dtype", {.types = {data_type_of(tensor)}}},
                               {"_output_shapes", tf::of_shape(tensor.shape)}};
  if (tensor.shape_signature) {
    attributes["shape"] = tf::of_shape(tensor.shape_signature);
    attributes["_default_shape"] = tf::of_shape(tensor.shape);
  }
  const tf::TensorRef added{
      .node = all.builder.add({.name = all.unused_name(tensor.name),
                               .op = "Placeholder",
                               .attributes = std::make_shared<tf::Attributes>(attributes)})};
  all.publish(added, all.model().nodes[added.node].name, tensor);
  return added;
}

tf::Signature add_signature(Translation& all, const SignatureDef& stored) {
  const Subgraph& subgraph = all.file->subgraphs[stored.subgraph];
  std::vector<tf::TensorRef> inputs;
  for (const Int tensor : subgraph.inputs)
    inputs.push_back(add_placeholder(all, subgraph.tensors[tensor]));
  SubgraphCopy copy(all, stored.subgraph, {}, inputs, kNone);

  tf::Signature signature;
  for (const auto& [key, number] : stored.inputs) {
    const auto place = std::ranges::find(subgraph.inputs, number);
    require(place != subgraph.inputs.end(),
            "input '{}' of signature '{}' is none of its subgraph's", key, stored.key);
    const Tensor& tensor = subgraph.tensors[number];
    signature.inputs.push_back({key, all.model().name_of(inputs[place - subgraph.inputs.begin()]),
                                tensor.shape_signature.value_or(tensor.shape)});
  }
  for (const auto& [key, number] : stored.outputs) {
    signature.outputs.push_back({key, all.model().name_of(copy.result(number, "output " + key)),
                                 subgraph.tensors[number].declared_shape()});
  }
  return signature;
}

}  // namespace

tf::Model translate(const std::shared_ptr<const File>& file) {
  Translation all{.file = file};
  for (const Subgraph& subgraph : file->subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) all.stored_names.insert(tensor.name);
  }
  tf::Model& model = all.model();
  model.format = {.noun = "model",
                  .has_signatures = true,
                  .remedy =
                      "Convert the model with supported ops in their place; `tfc ops` lists "
                      "those."};
  model.quantized_parts = quantized_parts_of(*file);
  if (has_weights_in_blocks(*file)) {
    model.notes.emplace_back(
        "of the weights that have a scale for each block, only 4-bit matrices of dynamic-range "
        "layers stay narrow; tables and others take float32, or a quarter of that with --weights "
        "int8");
  }
  for (const SignatureDef& signature : file->signatures) {
    require(!model.signatures.contains(signature.key), "two signatures are named '{}'",
            signature.key);
    model.signatures[signature.key] = add_signature(all, signature);
  }
  for (tf::NodeDef& node : model.nodes) {
    for (tf::TensorRef& input : node.inputs) input = model.resolved(input);
  }
  tf::run_init_ops(model, all.init_ops);
  all.give_zeros_to_variables();
  return std::move(model);
}

}  // namespace tfc::tflite
