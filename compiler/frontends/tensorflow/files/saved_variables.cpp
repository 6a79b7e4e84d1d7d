#include "compiler/frontends/tensorflow/files/saved_variables.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/analysis/dependencies.hpp"
#include "compiler/frontends/tensorflow/files/checkpoint.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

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

class Restorer {
 public:
  Restorer(Model& model, const std::string& prefix)
      : model_(&model), checkpoint_(std::make_shared<Checkpoint>(prefix)) {
    model.files = checkpoint_->files();
  }

  /// Follows what the restore op assigns, whichever TensorFlow or Keras has named the keys. It
  /// returns the nodes that fill tables.
  std::vector<TensorRef> follow(TensorRef restore_op) {
    std::vector<TensorRef> fillers;
    for (const Int number : Dependencies(*model_).needed({restore_op})) {
      if (model_->nodes[number].op == "RestoreV2" && !model_->nodes[number].stand_ins)
        replace_by_constants(number);
      NodeDef& node = model_->nodes[number];
      for (TensorRef& input : node.inputs) input = model_->resolved(input);
      if (has_role(node, kFillsTable)) {
        // What it waits for reads the checkpoint's name.
        for (TensorRef& input : node.inputs) input = model_->source_of(input);
        node.control_inputs.clear();
        fillers.push_back({.node = number});
      }
      if (!has_role(node, kRestores) || node.inputs.size() != 2) continue;
      values_[name_at(node.inputs[0])] = model_->source_of(node.inputs[1]);
    }
    return fillers;
  }

  /// With no restore op, as in a module of TensorFlow Hub, the keys are the variables' names.
  void match_names(const proto::CollectionDef& variables) {
    for (const std::string& bytes : variables.bytes_list().value()) {
      proto::VariableDef variable;
      require(variable.ParseFromString(bytes),
              "its list of variables is damaged; save the model again");
      const TensorRef tensor = model_->find_written(variable.variable_name());
      const auto& part = variable.save_slice_info_def();
      const std::string key =
          part.full_name().empty() ? model_->nodes[tensor.node].name : part.full_name();
      std::vector<std::string> ranges;
      for (const auto [first, count] : std::views::zip(part.var_offset(), part.var_shape()))
        ranges.push_back(text("{},{}", first, count));
      if (checkpoint_->has(key)) values_[name_at(tensor)] = constant_for(key, join(ranges, ":"));
    }
  }

  /// The restore op of Keras 3 assigns copies of its variables, and a function that was not
  /// exported may capture some that the graph lacks.
  void match_objects(const ObjectGraph& objects) {
    const std::string graph_key = "_CHECKPOINTABLE_OBJECT_GRAPH";
    std::optional<proto::TrackableObjectGraph> saved;
    for (const auto& [number, written] : objects.tensors()) {
      const std::string name = name_at(model_->find_written(written));
      if (name.empty() || values_.contains(name) || !checkpoint_->has(graph_key)) continue;
      require(saved || saved.emplace().ParseFromString(checkpoint_->read_string(graph_key)),
              "the checkpoint's graph of objects is damaged; copy or save the model again");
      if (number < 0 || number >= saved->nodes_size()) continue;
      for (const auto& tensor : saved->nodes(static_cast<int>(number)).attributes()) {
        if (tensor.name() == "VARIABLE_VALUE")
          values_[name] = constant_for(tensor.checkpoint_key(), {});
      }
    }
  }

  void finish() {
    values_.erase("");
    for (NodeDef& node : model_->nodes) {
      const auto found = values_.find(variable_name(node));
      if (found != values_.end() && !has_role(node, kTable)) node.inputs = {found->second};
    }
  }

 private:
  std::string name_at(TensorRef handle) const {
    return variable_name(model_->nodes[model_->source_of(handle).node]);
  }

  TensorRef constant_for(const std::string& key, const std::string& slice) {
    return {.node = model_->add_constant(key, remembered([checkpoint = checkpoint_, key, slice] {
                                           return checkpoint->read(key, slice);
                                         }))};
  }

  std::vector<std::string> strings_at(Int restore, std::size_t input) const {
    const NodeDef& node = model_->nodes[restore];
    const Attribute* value =
        input < node.inputs.size()
            ? model_->nodes[model_->source_of(node.inputs[input]).node].find("value")
            : nullptr;
    require(value != nullptr, "node '{}' does not say which tensors it restores", node.name);
    return value->strings;
  }

  void replace_by_constants(Int restore) {
    const std::vector<std::string> keys = strings_at(restore, 1);
    std::vector<std::string> slices = strings_at(restore, 2);
    slices.resize(keys.size());
    std::vector<TensorRef> results;
    for (const auto& [key, slice] : std::views::zip(keys, slices))
      results.push_back(constant_for(key, slice));
    model_->nodes[restore].stand_ins = std::move(results);
  }

  Model* model_;
  std::shared_ptr<const Checkpoint> checkpoint_;
  /// By the variables' names.
  std::map<std::string, TensorRef> values_;
};

}  // namespace

std::vector<TensorRef> restore_variables(Model& model, const proto::MetaGraphDef& graph,
                                         const ObjectGraph& objects,
                                         const std::filesystem::path& folder) {
  Restorer restorer(model, folder / "variables");
  std::vector<TensorRef> fillers;
  if (const std::string& restore_op = graph.saver_def().restore_op_name(); !restore_op.empty()) {
    fillers = restorer.follow(model.find_written(restore_op));
  } else {
    for (const auto& collection : graph.collection_def()) {
      if (collection.key() == "variables") restorer.match_names(collection.value());
    }
  }
  restorer.match_objects(objects);
  restorer.finish();
  return fillers;
}

}  // namespace tfc::tf
