#include "compiler/fusion/exact_sums.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace tfc {
namespace {

using enum Function;

/// Whether each output's weights have one sign or only a few sizes, as learned ones do not.
bool is_made_by_rule(const Value& filter) {
  constexpr std::size_t kMostSizes = 4;
  if (!filter.constant || filter.type.dtype != DType::F32) return false;
  const std::span weights = filter.constant->as<float>().first(filter.type.count());
  const Int outputs = filter.type.shape.back();
  for (Int output = 0; output < outputs; ++output) {
    std::set<float> sizes;
    bool has_positive = false;
    bool has_negative = false;
    for (Int i = output; i < std::ssize(weights); i += outputs) {
      has_positive |= weights[i] > 0;
      has_negative |= weights[i] < 0;
      if (sizes.size() <= kMostSizes && std::abs(weights[i]) > 0)
        sizes.insert(std::abs(weights[i]));
      if (has_positive && has_negative && sizes.size() > kMostSizes) return false;
    }
  }
  return true;
}

/// Whether the result jumps, or is very steep, where this operand is zero.
bool tells_zero_apart(const Node& node, Int operand) {
  // What a loop's body or a sort does with it is not followed.
  if (node.body || node.op.is<Sort>() || node.op.is<Bitcast>()) return true;
  const auto* op = node.op.as<Elementwise>();
  if (op == nullptr) return false;
  switch (op->function) {
    case Div: return operand == 1;
    case Pow: return operand == 0;
    case Cast: return !is_float(op->dtype);
    default:
      return std::ranges::contains(
          std::array{Equal, NotEqual, Less, LessEqual, Sign, Floor, Ceil, FloorDiv, Mod, FloorMod,
                     Reciprocal, Sqrt, Rsqrt, Log, Atan2, Lgamma, Digamma},
          op->function);
  }
}

/// Whether a patch of zeros in an operand may leave one in the result, or one of an epsilon.
bool keeps_zeros(const Graph& graph, const Node& node) {
  if (const auto* reduce = node.op.as<Reduce>()) {
    // A whole image is seldom zero, and if it is, every method is exact.
    const Int rank = graph.value(node.inputs[0]).type.rank();
    return std::ranges::all_of(reduce->axes, [&](Int axis) { return axis == rank - 1; });
  }
  if (node.op.is(Add) || node.op.is(Sub)) {
    const auto is_bias = [&](ValueId id) {
      const Value& value = graph.value(id);
      return value.constant && !is_uniform(value.type, *value.constant);
    };
    return std::ranges::none_of(node.inputs, is_bias);
  }
  return !node.op.is(Sigmoid) && !node.op.is(Softplus) && !node.op.is<Softmax>();
}

}  // namespace

std::vector<bool> needs_exact_sums(const Graph& graph) {
  std::vector<bool> zeros_matter(graph.mark().values);
  // These are read again, by the next run or iteration.
  for (const NamedValue& output : graph.outputs())
    zeros_matter[output.value] = zeros_matter[output.value] || output.is_state() || graph.is_body();

  std::vector<bool> needs_exact(graph.mark().nodes);
  for (const NodeId id : std::views::reverse(graph.ordered_nodes())) {
    const Node& node = graph.node(id);
    const bool matters =
        std::ranges::any_of(node.outputs, [&](ValueId output) { return zeros_matter[output]; });
    const bool passes_on = matters && keeps_zeros(graph, node);
    for (const auto& [operand, input] : std::views::enumerate(node.inputs)) {
      if (passes_on || tells_zero_apart(node, operand)) zeros_matter[input] = true;
    }
    // On integers, the method is exact.
    if (node.op.is<Convolution>() && is_float(graph.value(node.inputs[1]).type.dtype))
      needs_exact[id] = matters || is_made_by_rule(graph.value(node.inputs[1]));
  }
  return needs_exact;
}

}  // namespace tfc
