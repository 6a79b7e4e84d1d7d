#include "compiler/import/files/library.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/limits.hpp"

namespace tfc::tf {
namespace {

std::vector<std::string> functions_in(const proto::NodeDef& node,
                                      std::initializer_list<std::string_view> attributes) {
  std::vector<std::string> names;
  for (const std::string_view wanted : attributes) {
    const auto found = std::ranges::find(node.attr(), wanted, &proto::NodeDef::Attribute::key);
    if (found == node.attr().end()) return {""};
    for (const auto& function : found->value().list().func()) names.push_back(function.name());
    if (found->value().list().func().empty()) names.push_back(found->value().func().name());
  }
  return names;
}

struct Outputs {
  /// It stands for all versions of the op.
  std::string_view op;
  std::string_view names;
};

// Of two ops with the same start, the longer comes first.
constexpr auto kOutputs = std::to_array<Outputs>({
    {"BlockLSTM", "i cs f o ci co h"},
    {"BroadcastGradientArgs", "r0 r1"},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"FakeQuantWithMinMaxVars", "backprops_wrt_input backprop_wrt_min backprop_wrt_max"},
    {"FusedBatchNormGrad",
     "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"},
    {"FusedBatchNorm",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"_FusedBatchNormEx",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"GRUBlockCell", "r u c h"},
    {"LSTMBlockCell", "i cs f o ci co h"},
    {"ListDiff", "out idx"},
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
    {"SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"Switch", "output_false output_true"},
    {"TensorArrayConcat", "value lengths"},
    {"TensorArrayV3", "handle flow"},
    {"TensorListConcat", "tensor lengths"},
    {"TensorListPopBack", "output_handle tensor"},
    {"TopK", "values indices"},
    {"Unique", "y idx count"},
});

}  // namespace

Library::Library(const proto::FunctionDefLibrary& stored) {
  for (const proto::FunctionDef& function : stored.function()) {
    require(functions_.emplace(function.signature().name(), &function).second,
            "two functions are named '{}'", function.signature().name());
  }
}

const proto::FunctionDef* Library::find(const std::string& name) const {
  const auto found = functions_.find(name);
  return found != functions_.end() ? found->second : nullptr;
}

std::optional<Call> Library::call_of(const proto::NodeDef& node) const {
  std::string_view op = node.op();
  if (functions_.contains(node.op())) return Call{.functions = {node.op()}};
  if (op == "PartitionedCall" || op == "StatefulPartitionedCall")
    return Call{.functions = functions_in(node, {"f"})};
  if (constexpr std::string_view kStateless = "Stateless"; op.starts_with(kStateless))
    op.remove_prefix(kStateless.size());
  if (op == "If") return Call{CallKind::kIf, functions_in(node, {"then_branch", "else_branch"})};
  if (op == "Case") return Call{CallKind::kCase, functions_in(node, {"branches"})};
  if (op == "While") return Call{CallKind::kWhile, functions_in(node, {"cond", "body"})};
  return std::nullopt;
}

Library::Size Library::measure(const Call& call, Int depth) {
  Size total;
  for (const std::string& name : call.functions) {
    const Size size = measure(name, depth);
    require(size.fault.empty(), "{}", size.fault);
    total.nodes = std::min(total.nodes + size.nodes, kMaxNodes + 1);
    total.depth = std::max(total.depth, size.depth);
  }
  return total;
}

Library::Size Library::measure(const std::string& name, Int depth) {
  // A function that is met again while it is being measured keeps this fault.
  const auto [known, is_new] = sizes_.emplace(
      name, Size{.fault = text("function '{}' calls itself; write it as a loop", name)});
  if (!is_new) return known->second;
  try {
    require(functions_.contains(name), "the file lacks function '{}'; save the model again", name);
    check_limit(depth + 1, kMaxCallDepth, "nested calls");
    const proto::FunctionDef& stored = *find(name);
    Size size{.nodes = Int{stored.node_def_size()} + stored.signature().input_arg_size() +
                       stored.ret_size() + 1};
    for (const proto::NodeDef& node : stored.node_def()) {
      const Size inner = measure(call_of(node).value_or(Call{}), depth + 1);
      size.nodes += inner.nodes;
      size.depth = std::max(size.depth, inner.depth);
    }
    check_limit(++size.depth, kMaxCallDepth, "nested calls");
    return known->second = size;
  } catch (const Failure& failure) {
    return known->second = {.fault = failure.what()};
  }
}

std::optional<Int> first_result_of(std::string_view op, std::string_view output) {
  const auto row = std::ranges::find_if(
      kOutputs, [&](const Outputs& outputs) { return op.starts_with(outputs.op); });
  if (row == kOutputs.end()) return std::nullopt;
  for (const auto [number, name] : row->names | std::views::split(' ') | std::views::enumerate) {
    if (std::string_view(name) == output) return number;
  }
  return std::nullopt;
}

}  // namespace tfc::tf
