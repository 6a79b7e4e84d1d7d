#include "compiler/frontends/keras/model/architecture.hpp"

#include "compiler/frontends/keras/files/limits.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/model/connections.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

/// Takes a member out of an object. Null if there is none.
Json taken(Json& object, const std::string& key) {
  if (!object.contains(key)) return nullptr;
  Json value = std::move(object[key]);
  object.erase(key);
  return value;
}

/// Only newer files name a class's module. In older ones, a custom class that has the name of one
/// of Keras's shows itself by its config's keys.
bool is_built_in(const Json& entry) {
  const std::string module = string_member(entry, "module");
  const std::string package = module.substr(0, module.find('.'));
  if (!entry.contains("module")) return true;
  return package == "keras" || package == "tf_keras" || package == "keras_core" ||
         package == "tensorflow";
}

/// The name under which the table has a function of TensorFlow's.
std::string function_name(std::string symbol) {
  // These two differ from the functions of TensorFlow 2.
  const bool keeps_version = symbol == "compat.v1.where" || symbol == "compat.v1.image.resize";
  for (const std::string_view prefix : {"compat.v1.", "math."}) {
    if (symbol.starts_with(prefix) && !keeps_version) symbol.erase(0, prefix.size());
  }
  return "tf." + symbol;
}

void find_kind(Layer& layer, const Json& entry, Release release) {
  const std::string& name = layer.class_name;
  const std::string module = string_member(entry, "module");
  // An .h5 file tells the operation Add from the layer Add only by its config.
  const bool may_be_operation = find_row("ops." + name) != nullptr || find_row(name) == nullptr;
  const bool is_operation =
      release.is_keras_3() &&
      (module.empty() ? may_be_operation && !layer.config.contains("trainable")
                      : module.contains(".ops") || module.contains(".activations.activations"));
  layer.label = name;
  if (name == "TFOpLambda" || name == "SlicingOpLambda") {
    layer.label = function_name(string_member(layer.config, "function"));
    layer.config.erase("function");
    layer.config.erase("dtype");
  } else if (is_operation) {
    layer.label = "ops." + name;
  }
  layer.row = is_built_in(entry) ? find_row(layer.label) : nullptr;
  if (name == "TensorFlowOpLayer") {
    layer.label = string_member(member(layer.config, "node_def"), "op");
    if (tf::find_op(layer.label) == nullptr) layer.row = nullptr;
  }
  if (layer.row != nullptr) return;
  // With a space in it, a label is taken for none of TensorFlow's ops.
  const bool has_namesake = find_row(layer.label) != nullptr;
  layer.label = text("{}{} layer", has_namesake ? "custom " : "", layer.label);
}

/// Older files leave out a Sequential model's InputLayer, and give its shape with the first layer.
Layer implied_input(const Layer& model, const Json& built_shape, Release release) {
  const Layer& first = model.parts.front();
  Json config = {{"name", first.name + "_input"}, {"is_implied", true}};
  const Layer* inner = &first;
  while (inner->is_model) inner = &inner->parts.at(inner->inputs.at(0).layer);
  config["batch_shape"] = built_shape;
  for (const char* key : {"batch_shape", "batch_input_shape"}) {
    if (!member(inner->config, key).is_null()) config["batch_shape"] = member(inner->config, key);
  }
  if (dtype_named(string_member(inner->config, "dtype"))) config["dtype"] = inner->config["dtype"];
  if (inner->class_name == "TextVectorization") config["dtype"] = "string";
  if (inner->class_name == "StringLookup")
    config["dtype"] = inner->has("invert") ? "int64" : "string";
  return read_layer({{"class_name", "InputLayer"}, {"config", std::move(config)}}, release);
}

void read_sequence(Layer& model, const Json& entry, Release release) {
  for (Json& inner : taken(model.config, "layers"))
    model.parts.push_back(read_layer(std::move(inner), release));
  require(!model.parts.empty(), "it has no layers");
  Json shape = taken(model.config, "build_input_shape");
  if (shape.is_null()) shape = member(member(entry, "build_config"), "input_shape");
  if (model.parts.front().class_name != "InputLayer")
    model.parts.insert(model.parts.begin(), implied_input(model, shape, release));
  connect_in_sequence(model);
}

void read_graph(Layer& model, Release release) {
  std::vector<Json> calls;
  for (Json& inner : taken(model.config, "layers")) {
    calls.push_back(taken(inner, "inbound_nodes"));
    model.parts.push_back(read_layer(std::move(inner), release));
  }
  connect_as_graph(model, calls, taken(model.config, "input_layers"),
                   taken(model.config, "output_layers"), release);
}

bool may_hold(const Layer& layer, const Layer& part) {
  if (layer.class_name == "TimeDistributed") return part.class_name != "InputLayer";
  if (part.row == nullptr) return false;
  if (layer.class_name == "Bidirectional")
    return part.row->masks == MaskRule::kSequence && part.class_name != "Bidirectional";
  if (layer.class_name == "SpectralNormalization") return part.parts.empty() && part.row->weights;
  return part.class_name.ends_with("Cell") ||
         (layer.class_name == "RNN" && part.class_name == "StackedRNNCells");
}

/// Reads the layers inside a wrapper or a recurrent layer.
void read_parts(Layer& layer, Release release) {
  for (const std::string_view key : tf::words_in(layer.row->parts)) {
    Json inner = taken(layer.config, std::string(key));
    if (key == "backward_layer" && inner.is_null()) {
      Layer backward = layer.parts.front();
      backward.config["go_backwards"] = !backward.has("go_backwards");
      layer.parts.push_back(std::move(backward));
      return;
    }
    const bool is_list = key == "cells";
    require((is_list ? inner.is_array() : inner.is_object()) && !inner.empty(),
            "its config has no '{}'", key);
    if (!is_list) inner = Json::array({std::move(inner)});
    for (Json& each : inner) {
      const Layer& part = layer.parts.emplace_back(read_layer(std::move(each), release));
      if (may_hold(layer, part)) continue;
      layer.label = text("{} of {}", layer.label, part.label);
      layer.row = nullptr;
      return;
    }
  }
}

void read_model_or_parts(Layer& layer, const Json& entry, Release release) {
  const std::string& kind = layer.class_name;
  const bool is_sequence = kind == "Sequential" || kind == "Pipeline";
  layer.is_model = (is_sequence || kind == "Functional" || kind == "Model") && is_built_in(entry) &&
                   member(layer.config, "layers").is_array();
  if (!layer.is_model) {
    find_kind(layer, entry, release);
    if (layer.row != nullptr) read_parts(layer, release);
    return;
  }
  layer.label = kind;
  if (is_sequence) {
    read_sequence(layer, entry, release);
  } else {
    read_graph(layer, release);
  }
  for (const auto& [key, value] : layer.config.items()) {
    require(key == "name" || key == "trainable" || key == "dtype" || key == "dynamic",
            "'{}' in its config is not supported, and may change the result", key);
  }
}

}  // namespace

Layer read_layer(Json entry, Release release) {
  Layer layer{.class_name = string_member(entry, "class_name"), .config = taken(entry, "config")};
  // Some releases write the name that the class is exported under, but not in its weights' path.
  if (layer.class_name == "GroupQueryAttention") layer.class_name = "GroupedQueryAttention";
  // Before Keras 2.2.3, a Sequential model's config is the list of its layers.
  if (layer.config.is_array()) layer.config = {{"layers", std::move(layer.config)}};
  require(!layer.class_name.empty() && layer.config.is_object(),
          "a layer has no class_name or no config");
  layer.name = string_member(entry, "name");
  if (layer.name.empty()) layer.name = string_member(layer.config, "name");
  if (layer.name.empty()) layer.name = layer.class_name;
  require(std::ssize(layer.name) <= kMaxLayerNameBytes, "a layer's name is over {} bytes long",
          kMaxLayerNameBytes);
  in_context([&] { return text("'{}' ({})", layer.name, layer.class_name); },
             [&] { read_model_or_parts(layer, entry, release); });
  return layer;
}

Layer read_architecture(Json architecture, Release release) {
  Layer model = read_layer(std::move(architecture), release);
  require(model.class_name != "FeatureSpace",
          "this is a FeatureSpace alone; save keras.Model(space.get_inputs(), "
          "space.get_encoded_features()), and compile that");
  require(model.is_model,
          "the model is of the class {}, whose code is not in the file, as that of a Sequential or "
          "a functional model is. {}",
          model.class_name, kExportRemedy);
  return model;
}

}  // namespace tfc::keras
