#include "compiler/narrowing/weight_set.hpp"

#include <algorithm>
#include <cstring>

#include "compiler/fusion/bound_step.hpp"
#include "compiler/precision/kept_products.hpp"
#include "compiler/precision/singularities.hpp"
#include "support/checksum.hpp"

namespace tfc {
namespace {

/// Below these, the scales and the steps that narrowing adds outweigh what it saves.
constexpr Int kFewestElements = 4096;
constexpr Int kLeastColumnDepth = 8;
/// A smaller filter saves no memory worth the widening in its innermost loop.
constexpr Int kFewestNarrowInMemory = Int{1} << 15;
/// A shallower 1x1 convolution does better among the convolutions around it.
constexpr Int kLeastMatrixDepth = 128;
/// A narrower convolution may yet get another filter, to fill its vectors.
constexpr Int kFewestFilterColumns = 16;

bool is_pixelwise(const Convolution& op) {
  return std::ranges::all_of(op.window, [](const SymbolicWindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && !axis.may_be_padded();
  });
}

std::optional<WeightOperand> operand_of_product(const Node& node, const Shape& shape) {
  const auto last = shape.end();
  const Int count = product(shape);
  if (node.op.is<MatMul>()) {
    const ColumnShape columns{
        .batches = count / (last[-2] * last[-1]), .outer = last[-2], .columns = last[-1]};
    return WeightOperand{columns.batches == 1 ? WeightUse::kMatrix : WeightUse::kFilter,
                         node.inputs[1], columns};
  }
  const auto [inputs, groups, outputs] = std::tuple(last[-3], last[-2], last[-1]);
  const Int taps = count / (inputs * groups * outputs);
  if (groups > 1 && (inputs == 1 || !node.op.is<Convolution>())) return std::nullopt;
  if (!node.op.is<Convolution>())
    return WeightOperand{
        WeightUse::kFilter, node.inputs[1], {.outer = taps, .columns = inputs, .inner = outputs}};
  const bool is_matrix = is_pixelwise(*node.op.as<Convolution>()) && groups == 1 &&
                         inputs >= kLeastMatrixDepth && count >= kFewestNarrowInMemory;
  return WeightOperand{is_matrix ? WeightUse::kMatrix : WeightUse::kFilter,
                       node.inputs[1],
                       {.outer = taps * inputs, .columns = groups * outputs}};
}

std::optional<WeightOperand> operand_of_gather(const Node& node, const Shape& shape) {
  const Gather& op = *node.op.as<Gather>();
  const Int count = product(shape);
  if (op.batch_dims != 0 || shape.size() < 2) return std::nullopt;
  if (op.axis == 0)
    return WeightOperand{
        WeightUse::kRows, node.inputs[0], {.columns = count / shape.back(), .inner = shape.back()}};
  if (op.axis != std::ssize(shape) - 1 || count != shape.end()[-2] * shape.back())
    return std::nullopt;
  return WeightOperand{
      WeightUse::kColumns, node.inputs[0], {.outer = shape.end()[-2], .columns = shape.back()}};
}

bool wants_float32_filter(const Graph& graph, NodeId id, const ColumnShape& shape,
                          const CompileOptions& options) {
  if (shape.count() < kFewestNarrowInMemory) return true;
  if (graph.node(id).op.is<MatMul>()) return false;
  if (shape.columns <= kFewestFilterColumns) return true;
  SymbolicStep step = BoundStep(graph, {id}).step;
  step.allows_winograd =
      options.allows_winograd && shape.depth() > step.tensors[0].shape().back().most();
  return allowed_choices(step, options).front().kernel->is_winograd;
}

}  // namespace

std::optional<WeightOperand> WeightOperand::of(const Graph& graph, const Node& node) {
  const bool is_product = node.op.is_product() && node.inputs.size() == 2;
  if (!is_product && !node.op.is<Gather>()) return std::nullopt;
  const Value& value = graph.value(node.inputs[is_product ? 1 : 0]);
  if (!value.constant || value.type.dtype != DType::F32 ||
      value.type.count().fixed() < kFewestElements)
    return std::nullopt;
  const std::optional<WeightOperand> operand =
      (is_product ? operand_of_product : operand_of_gather)(node, value.type.shape.fixed());
  return operand && operand->shape.depth() >= kLeastColumnDepth ? operand : std::nullopt;
}

ModelWeight& WeightSet::find_or_add(const ConstantData& data, const ColumnShape& shape) {
  const Bytes bytes = data->bytes().first(shape.count() * sizeof(float));
  const std::uint64_t sum = checksum(bytes);
  const auto [first, end] = by_checksum_.equal_range(sum);
  auto found = std::find_if(first, end, [&](const auto& known) {
    const ModelWeight& weight = weights_[known.second];
    return weight.shape == shape &&
           std::memcmp(weight.data->data(), bytes.data(), bytes.size()) == 0;
  });
  if (found == end) {
    found = by_checksum_.emplace(sum, std::ssize(weights_));
    weights_.push_back({.shape = shape, .data = data});
  }
  by_address_.emplace(data.get(), found->second);
  return weights_[found->second];
}

void WeightSet::add(const Graph& entry, const CompileOptions& options) {
  visit_with_bodies(entry, [&](const Graph& graph) {
    std::optional<std::vector<bool>> is_singular;
    const std::set<NodeId> kept = kept_products(graph, options.kept_nodes);
    for (const NodeId id : graph.ordered_nodes()) {
      const Node& node = graph.node(id);
      const std::optional<WeightOperand> operand = WeightOperand::of(graph, node);
      if (!operand) continue;
      if (!is_singular) is_singular = feeds_a_singularity(graph);
      ModelWeight& weight = find_or_add(graph.value(operand->value).constant, operand->shape);
      if (weight.node.empty())
        weight.node = node.origin.sources.empty() ? node.op.name() : node.origin.sources.front();
      weight.uses.insert(operand->use);
      weight.is_kept |= kept.contains(id);
      weight.is_singular |= (*is_singular)[node.outputs[0]];
      weight.is_widened_at_load |= operand->use == WeightUse::kFilter &&
                                   wants_float32_filter(graph, id, operand->shape, options);
    }
  });
}

Int WeightSet::number_of(const Graph& graph, const WeightOperand& operand) const {
  const auto [first, end] = by_address_.equal_range(graph.value(operand.value).constant.get());
  return std::find_if(
             first, end,
             [&](const auto& known) { return weights_[known.second].shape == operand.shape; })
      ->second;
}

}  // namespace tfc
