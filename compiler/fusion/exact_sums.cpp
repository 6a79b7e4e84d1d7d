#include "compiler/fusion/exact_sums.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "compiler/fusion/paired_sums.hpp"

namespace tfc {
namespace {

using enum Function;

/// Whether each output's weights have one sign or only a few sizes, as learned ones do not.
bool is_made_by_rule(const Value& filter) {
  constexpr std::size_t kMostSizes = 4;
  if (!filter.constant || filter.type.dtype != DType::F32) return false;
  const std::span weights = filter.elements<float>();
  const Int outputs = filter.type.shape.back().fixed();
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

/// Whether a weight is not finite, or could overflow with an input that is no outlier.
bool has_extreme_weight(const Value& filter) {
  constexpr float kLargest = 0x1p50F;
  if (!filter.constant || filter.type.dtype != DType::F32) return false;
  return !std::ranges::all_of(filter.elements<float>(),
                              [](float weight) { return std::abs(weight) < kLargest; });
}

/// Whether some output ignores a whole tap or input channel, as those of a causal or a pruned
/// filter do. It may then be zero though its window holds other values.
bool ignores_part_of_window(const Value& filter) {
  if (!filter.constant || filter.type.dtype != DType::F32) return false;
  const std::span weights = filter.elements<float>();
  if (!std::ranges::contains(weights, 0)) return false;
  const Shape shape = filter.type.shape.fixed();
  const Int inputs = shape.end()[-3];
  const Int outputs = shape.end()[-2] * shape.back();
  const Int taps = std::ssize(weights) / inputs / outputs;
  for (Int output = 0; output < outputs; ++output) {
    std::vector<bool> reads_tap(taps);
    std::vector<bool> reads_input(inputs);
    for (Int row = 0; row < taps * inputs; ++row) {
      if (weights[row * outputs + output] == 0) continue;
      reads_tap[row / inputs] = true;
      reads_input[row % inputs] = true;
    }
    // An output with no weight at all is zero by any method.
    if (!std::ranges::contains(reads_tap, true)) continue;
    if (std::ranges::contains(reads_tap, false) || std::ranges::contains(reads_input, false))
      return true;
  }
  return false;
}

/// What becomes of a value's zeros. Each asks for more than the one before.
enum class ZeroUse : std::uint8_t { kNone, kSeenAtOutput, kToldApart };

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
      return value.constant && !is_uniform(value.type.fixed(), *value.constant);
    };
    return std::ranges::none_of(node.inputs, is_bias);
  }
  return !node.op.is(Sigmoid) && !node.op.is(Softplus) && !node.op.is<Softmax>();
}

bool must_be_direct(const Value& filter, ZeroUse use) {
  // On integers, the method is exact.
  if (!is_float(filter.type.dtype)) return false;
  return use == ZeroUse::kToldApart || is_made_by_rule(filter) || has_extreme_weight(filter) ||
         (use == ZeroUse::kSeenAtOutput && ignores_part_of_window(filter));
}

bool must_be_plain(const Value& weights, ZeroUse use) {
  return use == ZeroUse::kToldApart || is_made_by_rule(weights) || !suits_paired_sums(weights);
}

}  // namespace

std::vector<bool> needs_exact_sums(const Graph& graph, const Isa& isa) {
  std::vector<ZeroUse> uses(graph.mark().values);
  const auto note = [&](ValueId value, ZeroUse use) { uses[value] = std::max(uses[value], use); };
  for (const NamedValue& output : graph.outputs()) {
    // The next run or iteration reads these again.
    const bool is_read_again = output.is_state() || graph.is_body();
    note(output.value, is_read_again ? ZeroUse::kToldApart : ZeroUse::kSeenAtOutput);
  }

  std::vector<bool> needs_exact(graph.mark().nodes);
  for (const NodeId id : std::views::reverse(graph.ordered_nodes())) {
    const Node& node = graph.node(id);
    ZeroUse use = ZeroUse::kNone;
    for (const ValueId output : node.outputs) use = std::max(use, uses[output]);
    const bool passes_on = use != ZeroUse::kNone && keeps_zeros(graph, node);
    for (const auto& [operand, input] : std::views::enumerate(node.inputs)) {
      if (passes_on) note(input, use);
      if (tells_zero_apart(node, operand)) note(input, ZeroUse::kToldApart);
    }
    if (isa.has(Feature::kAddPipes) && is_linear_layer(graph, node)) {
      needs_exact[id] = must_be_plain(graph.value(node.inputs[1]), use);
    } else if (node.op.is<Convolution>()) {
      needs_exact[id] = must_be_direct(graph.value(node.inputs[1]), use);
    }
  }
  return needs_exact;
}

}  // namespace tfc
