#include "compiler/frontends/keras/model/connections.hpp"

#include <ranges>

#include "compiler/frontends/keras/files/limits.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

Json operand_for(Call& call, Reference reference) {
  call.operands.push_back(reference);
  return {{kOperandKey, call.operands.size() - 1}};
}

/// A layer's name, a call, a result, and in Keras 2 perhaps the call's other arguments.
bool is_history(const Json& value) {
  return value.is_array() && (value.size() == 3 || value.size() == 4) && value[0].is_string() &&
         value[1].is_number_integer();
}

/// An array or an object with `change` applied to each of its values.
Json mapped(const Json& values, const std::function<Json(const Json&)>& change) {
  Json result = values.is_array() ? Json::array() : Json::object();
  for (const auto& [key, value] : values.items()) {
    if (values.is_array()) {
      result.push_back(change(value));
    } else {
      result[key] = change(value);
    }
  }
  return result;
}

class Connector {
 public:
  Connector(Layer& model, Release release) : model_(&model), release_(release) {
    for (const auto& [number, part] : std::views::enumerate(model.parts))
      require(numbers_.emplace(part.name, number).second, "two layers are named '{}'", part.name);
  }

  void read_calls(Layer& layer, const Json& calls) {
    if (layer.class_name == "InputLayer") {
      layer.calls.emplace_back();
      return;
    }
    for (const Json& stored : calls) {
      Call& call = layer.calls.emplace_back();
      if (stored.contains("args") && stored.contains("kwargs")) {
        read_keras_3_call(stored, call);
      } else {
        read_keras_2_call(stored, call, layer.class_name.ends_with("OpLambda"));
      }
    }
  }

  void read_ports(const Json& stored, std::vector<Reference>& ports) const {
    if (is_history(stored)) {
      ports.push_back(reference_to(stored));
      return;
    }
    require(stored.is_structured(), "its inputs or its outputs are not listed");
    for (const Json& inner : stored) read_ports(inner, ports);
  }

  /// A nested model's making may count as its first call. Keras 3 counts it only among the outputs.
  /// Keras 2 has had several rules, but each call that a file keeps is read somewhere.
  void number_calls_from_zero() {
    std::vector<Reference*> all;
    for (Reference& port : model_->outputs) all.push_back(&port);
    const Int outputs = std::ssize(all);
    for (Reference& port : model_->inputs) all.push_back(&port);
    for (Layer& part : model_->parts) {
      for (Call& call : part.calls) {
        for (Reference& operand : call.operands) all.push_back(&operand);
      }
    }
    std::vector<bool> starts_at_zero(model_->parts.size());
    for (const Reference* each : all) {
      if (each->call == 0) starts_at_zero[each->layer] = true;
    }
    for (const auto [place, each] : std::views::enumerate(all)) {
      const Layer& part = model_->parts[each->layer];
      const bool is_graph = part.is_model
                                ? part.class_name != "Sequential" && part.class_name != "Pipeline"
                                : part.config.contains("output_layers");
      const bool starts_at_one = release_.is_keras_3()
                                     ? is_graph && place < outputs && each->call > 0
                                     : part.row == nullptr && !starts_at_zero[each->layer];
      if (starts_at_one) --each->call;
      if (part.class_name == "InputLayer") each->call = 0;
      require(each->call < std::ssize(part.calls), "it reads a call of '{}' that it does not have",
              part.name);
    }
  }

 private:
  Reference reference_to(const Json& history) const {
    require(is_history(history) && history[2].is_number_integer(), "{} does not name a tensor",
            excerpt_of(history));
    const auto found = numbers_.find(history[0].get<std::string>());
    require(found != numbers_.end(), "it has no layer {}", excerpt_of(history[0]));
    const Reference reference{found->second, history[1].get<Int>(), history[2].get<Int>()};
    require(std::min(reference.call, reference.result) >= 0 && reference.result <= kMaxSetting,
            "{} does not name a tensor", excerpt_of(history));
    return reference;
  }

  /// `value` with an operand in the place of each tensor.
  Json with_operands(const Json& value, Call& call) const {
    require(!value.contains(kOperandKey), "a call has the argument {}", kOperandKey);
    if (string_member(value, "class_name") == "__keras_tensor__")
      return operand_for(call, reference_to(member(member(value, "config"), "keras_history")));
    if (!release_.is_keras_3() && is_history(value) &&
        numbers_.contains(value[0].get<std::string>()))
      return operand_for(call, reference_to(value));
    if (!value.is_structured()) return value;
    return mapped(value, [&](const Json& inner) { return with_operands(inner, call); });
  }

  void read_keras_3_call(const Json& stored, Call& call) const {
    require(stored["args"].is_array() && stored["kwargs"].is_object(), "a call is damaged");
    call.arguments = with_operands(stored["kwargs"], call);
    for (Int place = 0; const Json& argument : stored["args"])
      call.arguments[text("#{}", place++)] = with_operands(argument, call);
    for (const char* first : {"inputs", "sequences", "query", "data", "x"}) {
      if (call.arguments.contains("#0") || !call.arguments.contains(first)) continue;
      call.arguments["#0"] = Json(std::move(call.arguments[first]));
      call.arguments.erase(first);
    }
  }

  /// Keras 2 repeats the other arguments beside each tensor of the first one.
  Json first_argument(const Json& stored, Call& call, const Json*& others) const {
    if (is_history(stored)) {
      if (stored.size() == 4) others = &stored[3];
      return stored[0] == "_CONSTANT_VALUE" ? with_operands(stored[2], call)
                                            : operand_for(call, reference_to(stored));
    }
    require(stored.is_structured(), "a call is damaged");
    return mapped(stored, [&](const Json& inner) { return first_argument(inner, call, others); });
  }

  void read_keras_2_call(const Json& stored, Call& call, bool keeps_lists) const {
    const Json* others = nullptr;
    Json first = first_argument(stored, call, others);
    if (others != nullptr && others->is_object()) call.arguments = with_operands(*others, call);
    const bool is_wrapped = !keeps_lists && first.is_array() && first.size() == 1;
    call.arguments["#0"] = is_wrapped ? std::move(first[0]) : std::move(first);
  }

  Layer* model_;
  Release release_;
  std::map<std::string, Int> numbers_;
};

}  // namespace

void connect_in_sequence(Layer& model) {
  for (const auto& [number, part] : std::views::enumerate(model.parts)) {
    Call& call = part.calls.emplace_back();
    if (number > 0) call.arguments["#0"] = operand_for(call, {.layer = number - 1});
  }
  model.inputs = {{}};
  model.outputs = {{.layer = std::ssize(model.parts) - 1, .result = kAllResults}};
}

void connect_as_graph(Layer& model, const std::vector<Json>& calls, const Json& inputs,
                      const Json& outputs, Release release) {
  Connector connector(model, release);
  for (const auto& [part, stored] : std::views::zip(model.parts, calls))
    connector.read_calls(part, stored);
  connector.read_ports(inputs, model.inputs);
  connector.read_ports(outputs, model.outputs);
  require(!model.inputs.empty() && !model.outputs.empty(), "it has no inputs or no outputs");
  connector.number_calls_from_zero();
  for (const Reference& input : model.inputs) {
    require(model.parts[input.layer].class_name == "InputLayer", "its input '{}' is no InputLayer",
            model.parts[input.layer].name);
    if (!inputs.is_object()) model.input_keys.push_back(model.parts[input.layer].name);
  }
  for (const auto& entry : inputs.items()) {
    if (inputs.is_object()) model.input_keys.push_back(entry.key());
  }
}

}  // namespace tfc::keras
