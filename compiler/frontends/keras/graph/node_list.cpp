#include "compiler/frontends/keras/graph/node_list.hpp"

#include <algorithm>

#include "compiler/frontends/keras/files/limits.hpp"

namespace tfc::keras {
namespace {

bool has_mask(const Tensor& tensor) { return tensor.mask->has_value(); }

/// A bool in a recurrent layer's config, which for a Bidirectional is in its first half's.
bool recurs_with(const Layer& layer, std::string_view key) {
  return (layer.class_name == "Bidirectional" ? layer.parts.front() : layer).has(key);
}

}  // namespace

Tensors BoundCall::first_operands() const {
  Tensors first;
  for (const Int number : operands_in(member(*arguments, "#0")))
    first.push_back(operands.at(number));
  return first;
}

std::string NodeList::unused_name(const std::string& name) {
  if (std::ssize(name) > kMaxLayerNameBytes)
    fail(Cause::kOverLimit, "a layer's name is over {} bytes long, with those of its models",
         kMaxLayerNameBytes);
  while (true) {
    const Int use = uses_[name]++;
    std::string candidate = use == 0 ? name : text("{}@{}", name, use);
    if (use == 0 || uses_[candidate]++ == 0) return candidate;
  }
}

Int NodeList::add(tf::NodeDef node) {
  size_ += 1 + std::ssize(node.inputs) + (node.stand_ins ? std::ssize(*node.stand_ins) : 0);
  if (size_ > kMaxCalls)
    fail(Cause::kOverLimit, "the model is over the limit of {} calls of layers and their operands",
         kMaxCalls);
  const std::string name = node.name;
  const Int number = model_->add(std::move(node));
  // In any other name, a colon begins the number of a result.
  if (name.contains(':')) model_->name_tensor(name, {.node = number});
  return number;
}

Int NodeList::add_formula(const std::string& name, std::string op,
                          std::vector<tf::TensorRef> inputs,
                          std::function<Expr(const Exprs&)> lowering) {
  return add({.name = unused_name(name),
              .op = std::move(op),
              .inputs = std::move(inputs),
              .row = tf::own_row([formula = std::move(lowering)](tf::NodeContext& node) {
                return Exprs{formula(node.inputs())};
              })});
}

Int NodeList::add_lowering(const BoundCall& call, const std::string& name, LayerLowering lowering,
                           bool reads_masks) {
  const Layer& layer = *call.layer;
  tf::NodeDef node{.name = name, .op = layer.label};
  for (const Tensor& operand : call.operands) node.inputs.push_back(operand.value);
  if (layer.row == nullptr) return add(std::move(node));

  auto& [first_name, last_node] = calls_.try_emplace(&layer, name, kNone).first->second;
  CallSite site{.layer = &layer,
                .arguments = call.arguments,
                .release = release_,
                .is_training = call.is_training,
                .state_name = first_name};
  for (const Tensor& operand : call.operands) {
    const bool is_read = reads_masks && has_mask(operand);
    site.mask_inputs.push_back(is_read ? std::ssize(node.inputs) : kNone);
    if (is_read) node.inputs.push_back(operand.mask->value());
  }
  // The calls of a shared layer hand its state on.
  if (last_node != kNone && recurs_with(layer, "stateful"))
    node.control_inputs.push_back(last_node);
  node.row = tf::own_row([site, lower = std::move(lowering)](tf::NodeContext& context) {
    LayerCall layer_call(context, site);
    return lower(layer_call);
  });
  return last_node = add(std::move(node));
}

std::optional<tf::TensorRef> NodeList::mask_of_result(const BoundCall& call) {
  const Layer& layer = *call.layer;
  const Tensors first = call.first_operands();
  if (layer.row == nullptr || first.empty()) return std::nullopt;
  if (first.size() > 1 && release_.drops_masks_of_lists()) return std::nullopt;
  const std::optional<tf::TensorRef> given = *first[0].mask;
  const bool has_any = std::ranges::any_of(first, has_mask);
  bool makes_one = false;
  switch (layer.row->masks) {
    case MaskRule::kDrops: return std::nullopt;
    case MaskRule::kKeeps:
    case MaskRule::kShares:
    case MaskRule::kAttention: return given;
    case MaskRule::kSharesInKeras3:
    case MaskRule::kKeepsInKeras3: return release_.is_keras_3() ? given : std::nullopt;
    case MaskRule::kSequence:
      if (!release_.sequence_layers_keep_masks()) return std::nullopt;
      return recurs_with(layer, "return_sequences") ? given : std::nullopt;
    case MaskRule::kMakes: makes_one = true; break;
    case MaskRule::kMakesIfAsked:
      makes_one = layer.has("mask_zero") && member(*call.arguments, "reverse") != true;
      break;
    case MaskRule::kMerges:
      makes_one = release_.unites_masks() ? std::ranges::all_of(first, has_mask) : has_any;
      break;
    case MaskRule::kConcatenates: makes_one = has_any; break;
  }
  if (!makes_one) return std::nullopt;
  const std::string name = unused_name(call.name + "/mask");
  const Int number = add_lowering(call, name, layer.row->lower_mask, true);
  model_->nodes[number].op = "mask";
  return tf::TensorRef{.node = number};
}

/// They have a node of their own, since a model seldom needs both them and the dense result.
void NodeList::add_components(const BoundCall& call, Tensor& result) {
  const Layer& layer = *call.layer;
  if (layer.row->components == nullptr || layer.row->components(layer).empty()) return;
  const Int number = add_lowering(call, unused_name(call.name + "/components"),
                                  &LayerCall::lower_components, false);
  for (Int index = 0; const std::string_view name : tf::words_in(layer.row->components(layer)))
    result.components.emplace_back(name, tf::TensorRef{.node = number, .index = index++});
}

Tensors NodeList::add_layer(const BoundCall& call) {
  const Layer& layer = *call.layer;
  const Int number = add_lowering(call, call.name, &LayerCall::lower,
                                  layer.row != nullptr && layer.row->reads_masks);
  Tensors results = {{.value = {.node = number}}};
  *results[0].mask = mask_of_result(call);
  if (layer.row == nullptr) return results;
  add_components(call, results[0]);

  const Tensors first = call.first_operands();
  const bool shares = layer.row->masks == MaskRule::kShares ||
                      (layer.row->masks == MaskRule::kSharesInKeras3 && release_.is_keras_3());
  if (shares && !first.empty()) results[0].mask = first[0].mask;
  if (layer.class_name == "Bidirectional" && layer.config.contains("merge_mode") &&
      member(layer.config, "merge_mode").is_null()) {
    results.push_back({.value = {.node = number, .index = 1}});
    *results[1].mask = *results[0].mask;
  }
  if (layer.row->masks == MaskRule::kAttention && release_.attention_takes_masks()) {
    for (const char* key : {"#0", "#1", "#2", "value", "key"}) {
      for (const Int operand : operands_in(member(*call.arguments, key)))
        call.operands.at(operand).mask->reset();
    }
  }
  return results;
}

}  // namespace tfc::keras
