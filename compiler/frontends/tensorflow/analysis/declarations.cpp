#include "compiler/frontends/tensorflow/analysis/declarations.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/tensorflow/analysis/parsed_features.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {
namespace {

std::vector<DataType> types_in(const NodeDef& node, std::string_view attribute) {
  const Attribute* found = node.find(attribute);
  return found != nullptr ? found->types : std::vector<DataType>();
}

std::optional<DataType> nth(const std::vector<DataType>& types, Int index) {
  return index < std::ssize(types) ? std::optional(types[index]) : std::nullopt;
}

std::optional<ParsedFeature> feature_at(const Model& model, TensorRef tensor) {
  if (!parses_examples(model.nodes[tensor.node])) return std::nullopt;
  const std::vector<ParsedFeature> all = parsed_features(model, model.nodes[tensor.node]);
  return tensor.index < std::ssize(all) ? std::optional(all[tensor.index]) : std::nullopt;
}

/// For the names that `OpFacts::result_dtypes` has.
DataType data_type_named(std::string_view name) {
  static const std::map<std::string_view, DType> kDtypes = {
      {"DT_BOOL", DType::Bool}, {"DT_FLOAT", DType::F32},     {"DT_INT32", DType::I32},
      {"DT_INT64", DType::I64}, {"DT_STRING", DType::String}, {"DT_UINT8", DType::U8}};
  const auto found = kDtypes.find(name);
  return {.name = std::string(name),
          .dtype = found != kDtypes.end() ? std::optional(found->second) : std::nullopt};
}

std::optional<DataType> defined_dtype(const NodeDef& node, Int index) {
  for (const std::string_view attribute : {"dtype", "output_types", "component_types", "OUT_TYPE",
                                           "Tout", "DstT", "out_type", "output_type", "Tparams"}) {
    const std::vector<DataType> types = types_in(node, attribute);
    if (types.size() > 1 || (types.size() == 1 && index == 0)) return nth(types, index);
  }
  const std::vector<std::string_view> names = words_in(facts_of(node).result_dtypes);
  if (names.empty() || names[0] == "-") return std::nullopt;
  if (names[0] == "T") return nth(types_in(node, "T"), 0);
  if (names.size() == 1) return data_type_named(names[0]);
  return index < std::ssize(names) ? std::optional(data_type_named(names[index])) : std::nullopt;
}

/// The attribute that has the dtype of the node's input number `place`. Empty if none is known to.
std::string_view attribute_for(const NodeDef& node, Int place) {
  const std::vector<std::string_view> words = words_in(facts_of(node).input_dtypes);
  const Int count = std::ssize(words);
  const Int dots = std::ranges::find(words, "...") - words.begin();
  // The words after the dots are for the last inputs.
  const Int from_end = count - (std::ssize(node.inputs) - place);
  const Int word = dots == count ? place : from_end > dots ? from_end : std::min(place, dots - 1);
  return word < count && words[word] != "-" ? words[word] : "";
}

std::optional<DataType> dtype_for_readers(const Model& model, TensorRef tensor) {
  for (const NodeDef& node : model.nodes) {
    for (const auto [place, input] : std::views::enumerate(node.inputs)) {
      if (input != tensor && model.source_of(input) != tensor) continue;
      if (const auto known = nth(types_in(node, attribute_for(node, place)), 0)) return known;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<DataType> declared_dtype(const Model& model, TensorRef tensor) {
  const TensorRef source = model.source_of(model.resolved(tensor));
  if (const auto feature = feature_at(model, source)) return feature->dtype;
  for (const TensorRef each : {tensor, source}) {
    if (const auto known = defined_dtype(model.nodes[each.node], each.index)) return known;
  }
  return dtype_for_readers(model, source);
}

PartialShape declared_shape(const Model& model, TensorRef tensor) {
  const NodeDef& node = model.nodes[tensor.node];
  for (const std::string_view name :
       {has_role(node, kPlaceholder) ? "shape" : "output_shapes", "_output_shapes"}) {
    const Attribute* attribute = node.find(name);
    if (attribute != nullptr && tensor.index < std::ssize(attribute->shapes) &&
        attribute->shapes[tensor.index])
      return attribute->shapes[tensor.index];
  }
  return feature_at(model, tensor).value_or(ParsedFeature()).shape;
}

}  // namespace tfc::tf
