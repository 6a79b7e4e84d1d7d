#include "compiler/frontends/tensorflow/analysis/declarations.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

using Names = std::initializer_list<std::string_view>;

bool starts_with_any(const std::string& op, Names starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return op.starts_with(start); });
}

std::vector<DataType> types_in(const NodeDef& node, std::string_view attribute) {
  const Attribute* found = node.find(attribute);
  return found != nullptr ? found->types : std::vector<DataType>();
}

std::optional<DataType> nth(const std::vector<DataType>& types, Int index) {
  return index < std::ssize(types) ? std::optional(types[index]) : std::nullopt;
}

/// Whether the op's first input and its results have the dtype T.
bool moves_first_input(const std::string& op) {
  return std::ranges::contains(
      Names{"Identity", "StopGradient", "Reshape", "Squeeze", "ExpandDims", "Transpose", "Tile",
            "Pad", "PadV2", "MirrorPad", "Slice", "StridedSlice", "Unpack", "Pack", "ConcatV2",
            "Switch", "Enter"},
      op);
}

bool is_comparison(const std::string& op) {
  return starts_with_any(
      op, {"Equal", "NotEqual", "Less", "Greater", "Is", "Logical", "ApproximateEqual"});
}

/// Its results are the sparse features' indices, values and shapes, and then the others' values.
std::vector<DataType> parsed_types(const NodeDef& node) {
  const std::vector<DataType> sparse = types_in(node, "sparse_types");
  std::vector<DataType> all(sparse.size(), {.dtype = DType::I64});
  all.append_range(sparse);
  all.resize(3 * sparse.size(), {.dtype = DType::I64});
  for (const std::string_view attribute : {"Tdense", "ragged_value_types", "ragged_split_types"})
    all.append_range(types_in(node, attribute));
  return all;
}

std::optional<DataType> defined_dtype(const NodeDef& node, Int index) {
  const std::string& op = node.op;
  if (starts_with_any(op, {"ParseExample", "ParseSingleExample"}))
    return nth(parsed_types(node), index);
  for (const std::string_view attribute : {"dtype", "output_types", "component_types", "OUT_TYPE",
                                           "Tout", "DstT", "out_type", "output_type", "Tparams"}) {
    const std::vector<DataType> types = types_in(node, attribute);
    if (types.size() > 1 || (types.size() == 1 && index == 0)) return nth(types, index);
  }
  if (starts_with_any(op, {"DecodeJpeg", "DecodeAndCropJpeg", "DecodePng", "DecodeGif", "DecodeBmp",
                           "DecodeImage", "DecodeWebP"}))
    return DataType{.dtype = DType::U8};
  if (starts_with_any(op, {"StringToHashBucket", "Where"})) return DataType{.dtype = DType::I64};
  if (op == "StringToNumber") return DataType{.dtype = DType::F32};
  if (op == "DecodeWav") return nth({{.dtype = DType::F32}, {.dtype = DType::I32}}, index);
  if (op == "StringLength") return DataType{.dtype = DType::I32};
  if (op == "ReadFile" || op == "AsString" || op == "DecodeBase64")
    return DataType{.name = "DT_STRING"};
  const bool is_elementwise = family_of(op) == "Elementwise";
  if (is_elementwise && is_comparison(op)) return DataType{.dtype = DType::Bool};
  const bool keeps_dtype = moves_first_input(op) || (is_elementwise && op != "PopulationCount");
  return keeps_dtype ? nth(types_in(node, "T"), 0) : std::nullopt;
}

/// The attribute that has the dtype of the node's input number `place`. Empty if none is known to.
std::string_view attribute_for(const NodeDef& node, Int place) {
  const std::string& op = node.op;
  const std::string_view family = family_of(op);
  if (op == "Cast") return "SrcT";
  if (op.contains("Gather") && !op.starts_with("Tensor"))
    return place == 0 ? "Tparams" : place == 1 ? "Tindices" : "";
  if (op == "OneHot") return place == 0 ? "TI" : "";
  if (op.starts_with("LookupTableFind")) return place == 1 ? "Tin" : "";
  if (op == "Pack" || family == "Matrix products") return "T";
  if (op == "ConcatV2") return place + 1 < std::ssize(node.inputs) ? "T" : "Tidx";
  if (family == "Elementwise") return op.starts_with("Select") && place == 0 ? "" : "T";
  const bool computes_on_first =
      !op.contains("Grad") && !op.contains("Backprop") &&
      std::ranges::contains(Names{"Convolution", "Pooling", "Normalization", "Images", "Resampling",
                                  "Reductions", "Colour"},
                            family);
  return place == 0 &&
                 (computes_on_first || moves_first_input(op) || op == "Shape" || op == "AsString")
             ? "T"
             : "";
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
  for (const TensorRef each : {tensor, source}) {
    if (const auto known = defined_dtype(model.nodes[each.node], each.index)) return known;
  }
  return dtype_for_readers(model, source);
}

PartialShape declared_shape(const Model& model, TensorRef tensor) {
  const NodeDef& node = model.nodes[tensor.node];
  for (const std::string_view name :
       {is_placeholder(node) ? "shape" : "output_shapes", "_output_shapes"}) {
    const Attribute* attribute = node.find(name);
    if (attribute != nullptr && tensor.index < std::ssize(attribute->shapes) &&
        attribute->shapes[tensor.index])
      return attribute->shapes[tensor.index];
  }
  return std::nullopt;
}

}  // namespace tfc::tf
