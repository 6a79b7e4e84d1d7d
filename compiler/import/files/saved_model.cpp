// TensorFlow loads a SavedModel by running its restore op and then its init op. What those assign
// is each variable's initial value, whichever TensorFlow or Keras has named the checkpoint's keys.
#include "compiler/import/files/saved_model.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/import/dependencies.hpp"
#include "compiler/import/files/checkpoint.hpp"
#include "compiler/import/files/flattening.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

constexpr std::string_view kInitSignature = "__saved_model_init_op";

const proto::MetaGraphDef& graph_with(const proto::SavedModel& saved,
                                      const std::vector<std::string>& tags) {
  if (tags.empty() && saved.meta_graphs_size() == 1) return saved.meta_graphs(0);
  const std::set<std::string> wanted =
      tags.empty() ? std::set<std::string>{"serve"} : std::set(std::from_range, tags);
  std::vector<std::string> offered;
  for (const proto::MetaGraphDef& graph : saved.meta_graphs()) {
    const std::set<std::string> has(std::from_range, graph.meta_info_def().tags());
    if (has == wanted) return graph;
    offered.push_back("--tags " + join(has, ","));
  }
  fail("it has no graph with the tags {}; choose one with {}", join(wanted, ","),
       join(offered, " or "));
}

std::vector<SignaturePort> ports_of(
    const google::protobuf::RepeatedPtrField<proto::SignatureDef::Port>& stored) {
  std::map<std::string, SignaturePort> ports;
  for (const auto& port : stored) {
    const proto::TensorInfo& info = port.value();
    ports[port.key()] = {
        .key = port.key(),
        .tensor = info.name(),
        .shape = info.has_tensor_shape() ? partial_shape(info.tensor_shape()) : std::nullopt};
  }
  return {std::from_range, std::views::values(ports)};
}

/// The restore op, and then the init ops.
std::vector<std::string> loading_ops(const proto::MetaGraphDef& graph) {
  std::vector<std::string> names = {graph.saver_def().restore_op_name()};
  for (const auto& signature : graph.signature_def()) {
    if (signature.key() != kInitSignature) continue;
    for (const auto& port : signature.value().outputs()) names.push_back(port.value().name());
  }
  for (const auto& collection : graph.collection_def()) {
    if (collection.key() != "saved_model_main_op" && collection.key() != "legacy_init_op") continue;
    names.append_range(collection.value().node_list().value());
  }
  std::erase(names, "");
  return names;
}

/// Entries that share a weight get the same data.
std::function<Constant()> remembered(std::function<Constant()> read) {
  return [read = std::move(read), type = Type(), data = std::weak_ptr<const Buffer>()] mutable {
    if (ConstantData known = data.lock()) return Constant{.type = type, .data = std::move(known)};
    Constant value = read();
    type = value.type;
    data = value.data;
    return value;
  };
}

/// Lets a constant stand in for each result of a RestoreV2.
void restore_from(const std::shared_ptr<const Checkpoint>& checkpoint, Model& model, Int restore) {
  const auto strings_of = [&](std::size_t input) {
    const Node& node = model.nodes[restore];
    const Attribute* value =
        input < node.inputs.size()
            ? model.nodes[model.source_of(node.inputs[input]).node].find("value")
            : nullptr;
    require(value != nullptr, "node '{}' does not say which tensors it restores", node.name);
    return value->strings;
  };
  const std::vector<std::string> keys = strings_of(1);
  std::vector<std::string> slices = strings_of(2);
  slices.resize(keys.size());
  std::vector<TensorRef> results;
  for (const auto& [key, slice] : std::views::zip(keys, slices)) {
    results.push_back({.node = model.add_constant(key, remembered([checkpoint, key, slice] {
                                                    return checkpoint->read(key, slice);
                                                  }))});
  }
  model.nodes[restore].stand_ins = std::move(results);
}

void load_variables(Model& model, const proto::MetaGraphDef& graph,
                    const std::filesystem::path& folder) {
  std::shared_ptr<const Checkpoint> checkpoint;
  std::map<std::string, TensorRef> initial_values;
  for (const std::string& name : loading_ops(graph)) {
    for (const Int number : Dependencies(model).needed({model.find_written(name)})) {
      if (model.nodes[number].op == "RestoreV2" && !model.nodes[number].stand_ins) {
        if (!checkpoint && !std::filesystem::exists(folder / "variables/variables.index")) continue;
        if (!checkpoint) checkpoint = std::make_shared<Checkpoint>(folder / "variables/variables");
        restore_from(checkpoint, model, number);
      }
      Node& node = model.nodes[number];
      for (TensorRef& input : node.inputs) input = model.resolved(input);
      if ((node.op != "Assign" && node.op != "AssignVariableOp") || node.inputs.size() != 2)
        continue;
      const TensorRef value = model.source_of(node.inputs[1]);
      if (model.nodes[value.node].op == "RestoreV2") continue;
      initial_values[variable_name(model.nodes[model.source_of(node.inputs[0]).node])] = value;
    }
  }
  initial_values.erase("");
  for (Node& node : model.nodes) {
    const std::string name = variable_name(node);
    if (const auto found = initial_values.find(name); found != initial_values.end()) {
      node.inputs = {found->second};
    } else if (!name.empty()) {
      node.fault =
          checkpoint
              ? "the SavedModel has no value for this variable; initialize it before saving"
              : text("its value is in {}, which is missing; copy the whole SavedModel folder",
                     (folder / "variables/variables.index").string());
    }
  }
  if (checkpoint) model.files = checkpoint->files();
}

}  // namespace

Model open_saved_model(const std::shared_ptr<const proto::SavedModel>& saved,
                       const std::filesystem::path& folder, const std::vector<std::string>& tags) {
  const proto::MetaGraphDef& graph = graph_with(*saved, tags);
  Model model = flatten(graph.graph_def(), saved);
  model.is_saved_model = true;
  for (const auto& signature : graph.signature_def()) {
    if (signature.key().starts_with("__saved_model_")) continue;
    model.signatures[signature.key()] = {.inputs = ports_of(signature.value().inputs()),
                                         .outputs = ports_of(signature.value().outputs())};
  }
  load_variables(model, graph, folder);
  return model;
}

}  // namespace tfc::tf
