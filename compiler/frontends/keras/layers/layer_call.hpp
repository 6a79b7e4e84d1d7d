// What a lowering sees of one call of its layer: settings, operands, masks and weights.
#pragma once

#include "compiler/frontends/keras/files/release.hpp"
#include "compiler/frontends/keras/layers/settings.hpp"
#include "compiler/frontends/tensorflow/ops/attribute_values.hpp"
#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::keras {

/// What is known of a call before any graph is built.
struct CallSite {
  const Layer* layer = nullptr;
  std::shared_ptr<const Json> arguments;
  Release release;
  /// For each operand, the node's input that is its mask, or kNone. The operands come first.
  Ints mask_inputs;
  bool is_training = false;
  /// Starts the names of its variables. All calls of a layer have the same.
  std::string state_name;
};

/// In the shape of a weight: whatever the file has.
inline constexpr Int kAnyExtent = -1;

class LayerCall : public Settings {
 public:
  LayerCall(tf::NodeContext& node, CallSite site);
  /// For a layer inside this one.
  LayerCall call_of(const Layer& part, bool passes_arguments = true) const;

  const Layer& layer() const { return *site_.layer; }
  Release release() const { return site_.release; }
  const std::string& state_name() const { return site_.state_name; }
  Graph& graph() const { return node_->graph(); }
  Scope& scope() const { return node_->scope(); }

  /// The dtype that its policy computes in, or float32 if that is no float.
  DType float_dtype();
  /// The same, or the policy's integer dtype.
  DType policy_dtype();

  /// An argument as it is. Numbers that the file spells out get `dtype`, or else int32 or float32.
  Expr tensor(std::string_view keys, std::optional<DType> dtype = {});
  Expr tensor_of(const Json& value, std::optional<DType> dtype = {});
  /// The items of a list. Its numbers get the dtype of its tensors.
  Exprs tensors(std::string_view keys);
  /// The first argument, with floats in the policy's dtype.
  Expr input() { return autocast(tensor("#0")); }
  Exprs inputs();
  /// The same with integers cast too. It must have `rank`, if that is given.
  Expr float_input(std::optional<Int> rank = {});
  /// The mask of item `index` of an argument, as bools.
  std::optional<Expr> mask(std::string_view keys = "#0", Int index = 0);

  /// The layer's next weight, in `dtype` or else the policy's.
  Expr weight(const Dims& shape, std::optional<DType> dtype = {});
  /// Null after the last.
  const Weight* next_weight() const;
  void skip_weights() { weights_read_ = std::ssize(layer().weights); }

  /// The results of one of TensorFlow's ops.
  Exprs ops(std::string_view name, const Exprs& operands, tf::Attributes attributes = {}) const {
    return node_->call(name, operands, std::move(attributes));
  }
  Expr op(std::string_view name, const Exprs& operands, tf::Attributes attributes = {}) const {
    return ops(name, operands, std::move(attributes)).at(0);
  }

  /// Runs the layer's own lowering, and then `check_all_used`.
  Exprs lower();
  /// The same, for the components of a sparse or a ragged result.
  Exprs lower_components();
  /// If not, a sparse result is wanted as a dense one.
  bool gives_components() const { return gives_components_; }
  /// Fails if a setting or a weight was not read, or if it would have to run as in training.
  void check_all_used();

 private:
  Expr autocast(Expr x);

  tf::NodeContext* node_;
  CallSite site_;
  Exprs inputs_;
  Int weights_read_ = 0;
  bool gives_components_ = false;
};

}  // namespace tfc::keras
