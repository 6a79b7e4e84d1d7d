#include "compiler/precision/float_bounds.hpp"

#include <algorithm>

#include "compiler/precision/sample_error.hpp"

namespace tfc {
namespace {

constexpr FloatBounds kNotNegative{.low = 0};

FloatBounds hull_of(FloatBounds a, FloatBounds b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

FloatBounds bounds_of_product(FloatBounds a, FloatBounds b) {
  // An infinite bound is never reached, so 0 times it is 0.
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] = std::minmax(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

FloatBounds bounds_of_magnitude(FloatBounds x) {
  return {std::max({x.low, -x.high, 0.0}), std::max(-x.low, x.high)};
}

FloatBounds bounds_of_function(const Node& node, const std::vector<FloatBounds>& operands) {
  using enum Function;
  const FloatBounds a = operands.front();
  const FloatBounds b = operands.back();
  switch (node.op.as<Elementwise>()->function) {
    case Neg: return {-a.high, -a.low};
    case Abs: return bounds_of_magnitude(a);
    case Square: return bounds_of_product(bounds_of_magnitude(a), bounds_of_magnitude(a));
    case Sqrt: return {std::sqrt(std::max(a.low, 0.0)), std::sqrt(std::max(a.high, 0.0))};
    case Exp: return {std::exp(a.low), std::exp(a.high)};
    case Relu: return {std::max(a.low, 0.0), std::max(a.high, 0.0)};
    case Relu6: return {0, 6};
    case Sigmoid: return {0, 1};
    case Elu: return {.low = -1};
    case Cosh: return {.low = 1};
    case Tanh:
    case Sin:
    case Cos:
    case Erf:
    case Softsign: return {-1, 1};
    case Softplus:
    case Rsqrt:
    case SquaredDifference: return kNotNegative;
    case Add: return {a.low + b.low, a.high + b.high};
    case Sub: return {a.low - b.high, a.high - b.low};
    case Mul:
      return node.inputs[0] == node.inputs[1]
                 ? bounds_of_product(bounds_of_magnitude(a), bounds_of_magnitude(a))
                 : bounds_of_product(a, b);
    case Div: return b.low > 0 ? bounds_of_product(a, {1 / b.high, 1 / b.low}) : FloatBounds();
    case Pow: {
      const bool is_even = b.low == b.high && std::fmod(b.low, 2) == 0;
      if (a.low >= 1 && b.low >= 0) return {.low = 1};
      return a.low >= 0 || is_even ? kNotNegative : FloatBounds();
    }
    case Maximum: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Minimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Select: return hull_of(operands[1], operands[2]);
    case Cast: return a;
    default: return {};
  }
}

FloatBounds bounds_of_result(const Node& node, const std::vector<FloatBounds>& operands) {
  const Op& op = node.op;
  if (op.is<Elementwise>()) return bounds_of_function(node, operands);
  if (op.is_view() || op.is<Slice>() || op.is<Gather>() || op.is<Pool>()) return operands[0];
  if (op.is<Concat>() || op.is<Pad>())
    return std::ranges::fold_left(operands, operands[0], hull_of);
  if (const auto* softmax = op.as<Softmax>()) return softmax->log ? FloatBounds() : kNotNegative;
  const auto* reduce = op.as<Reduce>();
  if (reduce == nullptr) return {};
  if (reduce->reduction != Reduction::Sum && reduce->reduction != Reduction::Product)
    return operands[0];
  return operands[0].low >= 0 ? kNotNegative : FloatBounds();
}

FloatBounds bounds_of_constant(const Value& value) {
  const std::vector<double> elements = doubles_of(value.type.dtype, value.bytes());
  if (elements.empty()) return {};
  const auto [low, high] = std::ranges::minmax(elements);
  return {low, high};
}

}  // namespace

std::vector<FloatBounds> float_bounds_of(const Graph& graph) {
  std::vector<FloatBounds> bounds(graph.mark().values);
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.outputs.empty() || node.op.is_product()) continue;
    std::vector<FloatBounds> operands;
    for (const ValueId input : node.inputs) {
      // A table may be most of the model, and is not worth reading through.
      const Value& value = graph.value(input);
      if (value.constant && !node.op.is<Gather>()) bounds[input] = bounds_of_constant(value);
      operands.push_back(bounds[input]);
    }
    const FloatBounds result = bounds_of_result(node, operands);
    const bool is_known = is_float(graph.value(node.outputs[0]).type.dtype) &&
                          !std::isnan(result.low) && !std::isnan(result.high);
    if (is_known) bounds[node.outputs[0]] = result;
  }
  return bounds;
}

}  // namespace tfc
