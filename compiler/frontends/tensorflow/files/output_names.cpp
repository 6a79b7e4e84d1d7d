#include "compiler/frontends/tensorflow/files/output_names.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "compiler/limits.hpp"

namespace tfc::tf {
namespace {

struct Outputs {
  /// It stands for all versions of the op.
  std::string_view op;
  std::string_view names;
};

// The supported ops that have several outputs. Of two ops with the same start, the longer comes
// first.
constexpr auto kOutputs = std::to_array<Outputs>({
    {"BlockLSTM", "i cs f o ci co h"},
    {"BroadcastGradientArgs", "r0 r1"},
    {"CTCGreedyDecoder", "decoded_indices decoded_values decoded_shape log_probability"},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"CudnnRNNCanonicalToParams", "params"},
    {"CudnnRNN", "output output_h output_c reserve_space host_reserved"},
    {"FakeQuantWithMinMaxVarsGradient", "backprops_wrt_input backprop_wrt_min backprop_wrt_max"},
    {"FakeQuantWithMinMaxVarsPerChannelGradient",
     "backprops_wrt_input backprop_wrt_min backprop_wrt_max"},
    {"FusedBatchNormGradV3",
     "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5"},
    {"FusedBatchNormGrad",
     "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"},
    {"FusedBatchNorm",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"_FusedBatchNormEx",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"GRUBlockCell", "r u c h"},
    {"LSTMBlockCell", "i cs f o ci co h"},
    {"ListDiff", "out idx"},
    {"LogMatrixDeterminant", "sign log_abs_determinant"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"Merge", "output value_index"},
    {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
    {"QuantizeDownAndShrinkRange", "output output_min output_max"},
    {"QuantizeV2", "output output_min output_max"},
    {"QuantizedAdd", "z min_z max_z"},
    {"QuantizedAvgPool", "output min_output max_output"},
    {"QuantizedBiasAdd", "output min_out max_out"},
    {"QuantizedConcat", "output output_min output_max"},
    {"QuantizedConv2D", "output min_output max_output"},
    {"QuantizedDepthwiseConv2D", "output min_output max_output"},
    {"QuantizedMatMul", "out min_out max_out"},
    {"QuantizedMaxPool", "output min_output max_output"},
    {"QuantizedMul", "z min_z max_z"},
    {"QuantizedRelu", "activations min_activations max_activations"},
    {"QuantizedReshape", "output output_min output_max"},
    {"QuantizedResizeBilinear", "resized_images out_min out_max"},
    {"RequantizationRange", "output_min output_max"},
    {"Requantize", "output output_min output_max"},
    {"SoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"SparseCross", "output_indices output_values output_shape"},
    {"SparseFillEmptyRows", "output_indices output_values empty_row_indicator reverse_index_map"},
    {"SparseReshape", "output_indices output_shape"},
    {"SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"StatelessRandomGetKeyCounter", "key counter alg"},
    {"Switch", "output_false output_true"},
    {"TensorArrayConcat", "value lengths"},
    {"TensorArrayV3", "handle flow"},
    {"TensorListConcat", "tensor lengths"},
    {"TensorListPopBack", "output_handle tensor"},
    {"TopK", "values indices"},
    {"Unique", "y idx count"},
});

std::optional<Int> first_result_of(std::string_view op, std::string_view output) {
  const auto row = std::ranges::find_if(
      kOutputs, [&](const Outputs& outputs) { return op.starts_with(outputs.op); });
  if (row == kOutputs.end()) return std::nullopt;
  for (const auto [number, name] : row->names | std::views::split(' ') | std::views::enumerate) {
    if (std::string_view(name) == output) return number;
  }
  return std::nullopt;
}

Int list_length_of(const NodeDef& node) {
  const auto number = [&](std::string_view name) {
    const Attribute* found = node.find(name);
    return found == nullptr ? 1 : found->ints.empty() ? std::ssize(found->types) : found->ints[0];
  };
  if (node.op.starts_with("Split")) return number("num_split");
  if (node.op == "Unpack") return number("num");
  if (node.op == "DynamicPartition") return number("num_partitions");
  if (node.op == "ShapeN" || node.op == "ConcatOffset") return number("N");
  if (node.op == "IdentityN" || node.op.ends_with("While")) return number("T");
  return node.op.ends_with("Call") || node.op.ends_with("If") || node.op.ends_with("Case")
             ? number("Tout")
             : 1;
}

Int defined_length_of(const NodeDef& node, const proto::OpDef::ArgDef& output,
                      const proto::OpDef& definition) {
  const bool is_counted = !output.number_attr().empty();
  const std::string& name = is_counted ? output.number_attr() : output.type_list_attr();
  if (name.empty()) return 1;
  if (const Attribute* given = node.find(name))
    return is_counted && !given->ints.empty() ? given->ints[0] : std::ssize(given->types);
  const auto usual = std::ranges::find(definition.attr(), name, &proto::OpDef::AttrDef::name);
  if (usual == definition.attr().end()) return 0;
  return is_counted ? usual->default_value().i() : usual->default_value().list().type_size();
}

std::optional<OutputResults> defined_results_of(const NodeDef& node, std::string_view output,
                                                const proto::OpDef& definition) {
  Int first = 0;
  for (const proto::OpDef::ArgDef& each : definition.output_arg()) {
    const Int count = std::max<Int>(defined_length_of(node, each, definition), 0);
    check_limit(count, kMaxNodes - first, "results");
    if (each.name() == output) return OutputResults{.first = first, .count = count};
    first += count;
  }
  return std::nullopt;
}

}  // namespace

std::optional<OutputResults> results_of_output(const NodeDef& node, std::string_view output,
                                               const proto::OpDef* definition) {
  if (definition != nullptr) return defined_results_of(node, output, *definition);
  // RestoreV2 has one output, and is replaced as the checkpoint is read.
  if (find_op(node.op) != nullptr || node.op == "RestoreV2") {
    return OutputResults{.first = first_result_of(node.op, output).value_or(0),
                         .count = list_length_of(node)};
  }
  const Attribute* shapes = node.find("_output_shapes");
  if (shapes != nullptr && shapes->shapes.size() == 1) return OutputResults{};
  return std::nullopt;
}

}  // namespace tfc::tf
