// The nodes that a model's calls become, with their names and their masks.
#pragma once

#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {

/// A result of a node, as Keras passes it from layer to layer.
struct Tensor {
  tf::TensorRef value;
  /// Tensors that are one object in Keras share this.
  std::shared_ptr<std::optional<tf::TensorRef>> mask =
      std::make_shared<std::optional<tf::TensorRef>>();
  /// By their names, if it is sparse or ragged.
  std::vector<std::pair<std::string_view, tf::TensorRef>> components;
};
using Tensors = std::vector<Tensor>;

/// A call whose operands have their nodes.
struct BoundCall {
  const Layer* layer = nullptr;
  /// With the names of the models around it.
  std::string name;
  std::shared_ptr<const Json> arguments;
  Tensors operands;
  bool is_training = false;

  /// The operands in its first argument.
  Tensors first_operands() const;
};

class NodeList {
 public:
  NodeList(tf::Model& model, Release release) : model_(&model), release_(release) {}

  Release release() const { return release_; }
  /// `name`, or with @1, @2 and so on if a node has it.
  std::string unused_name(const std::string& name);
  Int add(tf::NodeDef node);
  /// A node that runs `lowering` on all its inputs.
  Int add_formula(const std::string& name, std::string op, std::vector<tf::TensorRef> inputs,
                  std::function<Expr(const Exprs&)> lowering);
  /// The node of a layer that is no model, and its first results with their masks.
  Tensors add_layer(const BoundCall& call);

 private:
  Int add_lowering(const BoundCall& call, const std::string& name, LayerLowering lowering,
                   bool reads_masks);
  std::optional<tf::TensorRef> mask_of_result(const BoundCall& call);
  void add_components(const BoundCall& call, Tensor& result);

  tf::Model* model_;
  Release release_;
  std::map<std::string, Int> uses_;
  /// Of each layer: its first call's name, and its last call's node.
  std::map<const Layer*, std::pair<std::string, Int>> calls_;
  Int size_ = 0;
};

}  // namespace tfc::keras
