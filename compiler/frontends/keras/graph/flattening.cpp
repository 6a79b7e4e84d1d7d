#include "compiler/frontends/keras/graph/flattening.hpp"

#include <ranges>

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/graph/input_layers.hpp"
#include "compiler/frontends/keras/graph/node_list.hpp"

namespace tfc::keras {
namespace {

/// The results of a call. Those of a plain layer are not counted until it is lowered.
struct Results {
  Tensors known;
  bool may_have_more = false;

  Tensor at(Int index, const std::string& name) const {
    if (index < std::ssize(known)) return known[index];
    require(may_have_more, "'{}' has no result {}", name, index);
    return {.value = {.node = known[0].value.node, .index = index}};
  }
};

/// A model's calls, each after those whose results it reads.
std::vector<Reference> calls_in_order(const Layer& model) {
  enum class Mark : std::uint8_t { kNew, kOpen, kDone };
  std::map<std::pair<Int, Int>, Mark> marks;
  std::vector<Reference> order;
  std::vector<Reference> pending;
  for (const auto& [number, part] : std::views::enumerate(model.parts) | std::views::reverse) {
    for (Int call = std::ssize(part.calls) - 1; call >= 0; --call)
      pending.push_back({number, call});
  }
  while (!pending.empty()) {
    const Reference next = pending.back();
    Mark& mark = marks[{next.layer, next.call}];
    if (mark != Mark::kNew) {
      if (std::exchange(mark, Mark::kDone) == Mark::kOpen) order.push_back(next);
      pending.pop_back();
      continue;
    }
    mark = Mark::kOpen;
    for (const Reference& operand : model.parts[next.layer].calls[next.call].operands) {
      const Mark known = marks[{operand.layer, operand.call}];
      require(known != Mark::kOpen, "'{}' depends on its own result", model.parts[next.layer].name);
      if (known == Mark::kNew) pending.push_back(operand);
    }
  }
  return order;
}

/// A `mask` among a call's arguments takes the place of the masks that its first argument has.
void take_given_masks(BoundCall& call) {
  const Json& given = member(*call.arguments, "mask");
  if (given.is_null()) return;
  const bool is_one = given.contains(kOperandKey);
  const Json masks = is_one ? Json::array({given}) : given;
  for (const auto& [number, mask] :
       std::views::zip(operands_in(member(*call.arguments, "#0")), masks)) {
    if (mask.is_null()) continue;
    require(mask.contains(kOperandKey), "the mask of '{}' is not a tensor of the model. {}",
            call.name, kExportRemedy);
    Tensor masked{.value = call.operands.at(number).value};
    *masked.mask = call.operands.at(operands_in(mask)[0]).value;
    call.operands.at(number) = masked;
  }
}

/// The operands of a nested model's call, in the order of its inputs.
Tensors operands_for_inputs(const BoundCall& call) {
  for (const auto& entry : call.arguments->items()) {
    require(entry.key() == "#0" || entry.key() == "mask" || entry.key() == "training",
            "'{}' in the call of '{}' is not supported. {}", entry.key(), call.name, kExportRemedy);
  }
  Tensors by_key;
  for (const std::string& key : call.layer->input_keys) {
    for (const Int number : operands_in(member(member(*call.arguments, "#0"), key)))
      by_key.push_back(call.operands.at(number));
  }
  const std::size_t count = call.layer->inputs.size();
  const Tensors operands = by_key.size() == count ? by_key : call.first_operands();
  require(operands.size() == count, "'{}' has {} inputs, but is called with {}", call.name, count,
          operands.size());
  return operands;
}

Expr steps_as_batch(const Exprs& operands) {
  const Expr x = operands[0];
  require(x.rank() >= 2, "its input has no dimension of time");
  return reshape(x, joined({x.shape()[0] * x.shape()[1]}, dims_of(x, 2)));
}

/// The second operand has the batch and the steps.
Expr batch_as_steps(const Exprs& operands) {
  require(operands[0].rank() >= 1 && operands[1].rank() >= 2, "it has no dimension of time");
  return reshape(operands[0], joined(dims_of(operands[1], 0, 2), dims_of(operands[0], 1)));
}

/// Whether anything in a step counts.
Expr mask_of_steps(const Exprs& operands) {
  const Expr mask = cast(operands[0], DType::Bool);
  const Ints inner(std::from_range, iota(mask.rank()) | std::views::drop(2));
  return without_dims(reduce(mask, Reduction::Max, inner), inner);
}

class Flattener {
 public:
  Flattener(std::shared_ptr<const Layer> root, tf::Model& model, Release release)
      : root_(std::move(root)), model_(&model), nodes_(model, release) {}

  void add_root() {
    tf::Signature& signature = model_->signatures["serving_default"];
    Tensors inputs;
    for (const Reference& input : root_->inputs) {
      const Layer& layer = root_->parts[input.layer];
      const Int number = nodes_.add(placeholder_for(layer, nodes_.unused_name(layer.name)));
      inputs.push_back({.value = {.node = number}});
      signature.inputs.push_back({.key = layer.name,
                                  .tensor = model_->nodes[number].name,
                                  .shape = declared_shape_of(layer)});
    }
    std::set<std::string> keys;
    std::map<std::string, Int> repeats;
    for (const auto& [name, tensor] : add_model(*root_, "", inputs, false)) {
      // Keras 2 tells one layer's outputs apart in this way.
      std::string key = name;
      while (!keys.insert(key).second) key = text("{}_{}", name, ++repeats[name]);
      if (tensor.components.empty())
        signature.outputs.push_back({.key = key, .tensor = model_->name_of(tensor.value)});
      for (const auto& [component, value] : tensor.components) {
        signature.outputs.push_back(
            {.key = text("{}.{}", key, component), .tensor = model_->name_of(value)});
      }
    }
  }

 private:
  /// The model's outputs, each with the name of its layer.
  std::vector<std::pair<std::string, Tensor>> add_model(const Layer& model,
                                                        const std::string& prefix,
                                                        const Tensors& inputs, bool is_training) {
    std::map<std::pair<Int, Int>, Results> results;
    for (const auto& [input, tensor] : std::views::zip(model.inputs, inputs))
      results[{input.layer, 0}] = {.known = {tensor}};
    for (const Reference& place : calls_in_order(model)) {
      const Layer& layer = model.parts[place.layer];
      if (results.contains({place.layer, place.call})) continue;
      require(layer.class_name != "InputLayer", "'{}' is not among the inputs of '{}'", layer.name,
              model.name);
      const Call& call = layer.calls[place.call];
      const Json& training = member(call.arguments, "training");
      BoundCall bound{.layer = &layer,
                      .name = nodes_.unused_name(prefix + layer.name),
                      .arguments = {root_, &call.arguments},
                      .is_training = !nodes_.release().overrides_training() &&
                                     (training.is_null() ? is_training : number_in(training) != 0)};
      for (const auto& [source, number, index] : call.operands)
        bound.operands.push_back(results.at({source, number}).at(index, model.parts[source].name));
      results[{place.layer, place.call}] = add_call(std::move(bound));
    }
    std::vector<std::pair<std::string, Tensor>> outputs;
    for (const auto& [source, number, index] : model.outputs) {
      const Layer& layer = model.parts[source];
      const Results& last = results.at({source, number});
      require(index != kAllResults || !layer.has("return_state"),
              "'{}' has several results, which a Sequential model cannot give", layer.name);
      for (const Int each : index == kAllResults ? iota(std::ssize(last.known)) : Ints{index})
        outputs.emplace_back(layer.name, last.at(each, layer.name));
    }
    return outputs;
  }

  Results add_call(BoundCall call) {
    take_given_masks(call);
    if (call.layer->is_model) return with_name(call, add_nested_model(call));
    if (call.layer->row != nullptr && call.layer->class_name == "TimeDistributed")
      return with_name(call, add_time_distributed(call));
    return {.known = nodes_.add_layer(call), .may_have_more = true};
  }

  /// Lets the call's name stand for the results of the nodes inside it.
  Results with_name(const BoundCall& call, Tensors results) {
    std::vector<tf::TensorRef> values;
    for (const Tensor& result : results) values.push_back(result.value);
    nodes_.add({.name = call.name, .op = call.layer->label, .stand_ins = std::move(values)});
    return {.known = std::move(results)};
  }

  Tensors add_nested_model(const BoundCall& call) {
    const Layer& model = *call.layer;
    Tensors inputs = operands_for_inputs(call);
    for (const auto& [input, tensor] : std::views::zip(model.inputs, inputs)) {
      const Layer& layer = model.parts[input.layer];
      if (layer.has("is_implied")) continue;
      const std::shared_ptr<const Layer> kept(root_, &layer);
      tensor.value = {.node = nodes_.add_formula(
                          text("{}/{}", call.name, layer.name), layer.label, {tensor.value},
                          [kept](const Exprs& given) { return as_input_of(*kept, given[0]); })};
    }
    return {std::from_range,
            std::views::values(add_model(model, call.name + "/", inputs, call.is_training))};
  }

  /// Its layer runs once, on a batch of all the steps.
  Tensors add_time_distributed(const BoundCall& call) {
    const Layer& inner = call.layer->parts.front();
    const Tensors first = call.first_operands();
    in_context([&] { return text("'{}' (TimeDistributed)", call.name); },
               [&] {
                 require(!first.empty() && !inner.has("stateful") && !inner.has("return_state"),
                         "it needs an input, and a layer that keeps and returns no state");
                 Settings(call.layer->config, Json::object()).check_all_read("");
               });
    const auto formula = [&](std::string_view part, std::vector<tf::TensorRef> inputs,
                             Expr (*lowering)(const Exprs&)) {
      return tf::TensorRef{.node =
                               nodes_.add_formula(text("{}/{}", call.name, part), call.layer->label,
                                                  std::move(inputs), lowering)};
    };
    BoundCall each_step = call;
    each_step.layer = &inner;
    each_step.name = nodes_.unused_name(text("{}/{}", call.name, inner.name));
    for (Tensor& operand : each_step.operands) {
      const std::optional<tf::TensorRef> mask = *operand.mask;
      operand = {.value = formula("input", {operand.value}, steps_as_batch)};
      if (mask) *operand.mask = formula("input_mask", {*mask}, steps_as_batch);
    }
    Tensors results = add_call(std::move(each_step)).known;
    const std::optional<tf::TensorRef> given = *first[0].mask;
    for (Tensor& result : results) {
      const std::optional<tf::TensorRef> mask = *result.mask;
      result = {.value = formula("output", {result.value, first[0].value}, batch_as_steps)};
      if (nodes_.release().is_keras_3()) {
        if (nodes_.release().sequence_layers_keep_masks()) *result.mask = given;
      } else if (mask) {
        *result.mask = formula("mask", {*mask, first[0].value}, batch_as_steps);
      } else if (given) {
        *result.mask = formula("mask", {*given}, mask_of_steps);
      }
    }
    return results;
  }

  std::shared_ptr<const Layer> root_;
  tf::Model* model_;
  NodeList nodes_;
};

}  // namespace

tf::Model flattened_model(std::shared_ptr<const Layer> model, Release release) {
  tf::Model flat{
      .format = {.noun = "Keras model", .remedy = kExportRemedy, .always_gives_remedy = true}};
  Flattener(std::move(model), flat, release).add_root();
  return flat;
}

}  // namespace tfc::keras
