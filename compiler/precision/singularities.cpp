// A mark starts at each such operand that is not bounded away from zero, and goes back through the
// graph. It stops where noise can no longer make a zero:
//
//   at an exponential, a sigmoid or a softmax, whose small results keep their relative error;
//   at a sum of many squares or other terms that are not negative, as in a norm or a softmax;
//   at a product with weights of both signs, which mixes the noise that came before with the rest.
//
// A filter bank, whose weights have one sign, passes it on: each of its results has few terms.

#include "compiler/precision/singularities.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/precision/float_bounds.hpp"
#include "compiler/precision/sample_error.hpp"

namespace tfc {
namespace {

/// How a value reaches a singularity. The later outranks the earlier.
enum class SingularPath : std::uint8_t { kNone, kSquared, kDirect };

class SingularityTracer {
 public:
  explicit SingularityTracer(const Graph& graph)
      : graph_(&graph), bounds_(float_bounds_of(graph)), paths_(graph.mark().values) {}

  SingularPath path_of(ValueId value) const { return paths_[value]; }

  /// Returns whether the value lacked that mark.
  bool mark(ValueId value, SingularPath path) {
    if (path <= paths_[value] || !is_float(real_part_of(graph_->value(value).type.dtype)))
      return false;
    paths_[value] = path;
    return true;
  }

  void trace() {
    for (bool has_changed = true; has_changed; has_changed = mark_carried_values()) {
      for (const NodeId id : std::views::reverse(graph_->ordered_nodes())) {
        const Node& node = graph_->node(id);
        if (node.body) {
          trace_loop(node);
        } else if (!node.outputs.empty()) {
          if (const ValueId operand = singular_operand(node); operand != kNone)
            mark(operand, SingularPath::kDirect);
          const SingularPath path = path_before(node);
          for (const ValueId input : node.inputs) mark(input, path);
        }
      }
    }
  }

 private:
  /// The outputs that the next iteration or the next run reads.
  bool mark_carried_values() {
    bool has_changed = false;
    for (const auto& [place, input] : std::views::enumerate(graph_->inputs())) {
      for (const auto& [other, output] : std::views::enumerate(graph_->outputs())) {
        const bool is_carried =
            graph_->is_body() ? place == other
                              : input.is_state() && output.is_state() && input.name == output.name;
        if (is_carried) has_changed |= mark(output.value, paths_[input.value]);
      }
    }
    return has_changed;
  }

  void trace_loop(const Node& node) {
    SingularityTracer body(*node.body);
    for (const auto& [result, output] : std::views::zip(node.outputs, node.body->outputs()))
      body.mark(output.value, paths_[result]);
    body.trace();
    for (const auto& [operand, input] : std::views::zip(node.inputs, node.body->inputs()))
      mark(operand, body.path_of(input.value));
  }

  /// kNone if there is none, or if it cannot come near the singularity.
  ValueId singular_operand(const Node& node) const {
    using enum Function;
    // A smaller floor is an epsilon, which prevents NaN but not a wrong answer.
    constexpr double kLeastFloor = 0.01;
    const auto* op = node.op.as<Elementwise>();
    if (op == nullptr) return kNone;
    const FloatBounds first = bounds_[node.inputs.front()];
    const FloatBounds last = bounds_[node.inputs.back()];
    switch (op->function) {
      case Log:
      case Sqrt:
      case Rsqrt:
      case Lgamma:
      case Digamma: return first.low < kLeastFloor ? node.inputs[0] : kNone;
      case Log1p: return first.low + 1 < kLeastFloor ? node.inputs[0] : kNone;
      case Pow: {
        const bool is_polynomial =
            last.low == last.high && last.low >= 0 && last.low == std::round(last.low);
        const bool is_smooth = is_polynomial || (first.low >= 0 && last.low >= 1);
        return !is_smooth && first.low < kLeastFloor ? node.inputs[0] : kNone;
      }
      case Reciprocal:
      case Div:
      case FloorDiv:
      case Mod:
      case FloorMod:
        return last.low < kLeastFloor && last.high > -kLeastFloor ? node.inputs.back() : kNone;
      default: return kNone;
    }
  }

  /// That of the node's operands, by way of its result.
  SingularPath path_before(const Node& node) const {
    using enum Function;
    const Op& op = node.op;
    const SingularPath path = paths_[node.outputs[0]];
    if (path == SingularPath::kNone || op.is(Exp) || op.is(Sigmoid) || op.is(Softplus) ||
        op.is<Softmax>())
      return SingularPath::kNone;
    if (op.is_product()) return is_filter_bank(node) ? path : SingularPath::kNone;
    if (op.is(Square) || op.is(Abs) || (op.is(Mul) && node.inputs[0] == node.inputs[1]) ||
        op.is(Pow))
      return SingularPath::kSquared;
    if (!sums_many(node)) return path;
    // The square of a mean is the lesser term of a variance.
    const bool may_cancel = bounds_[node.inputs[0]].low < 0 && path == SingularPath::kDirect;
    return may_cancel ? path : SingularPath::kNone;
  }

  /// The two parts of a complex number are not many.
  bool sums_many(const Node& node) const {
    const auto count_of = [&](ValueId id) { return graph_->value(id).type.count().typical(); };
    return (node.op.is<Reduce>() || node.op.is<Pool>()) &&
           count_of(node.inputs[0]) > 2 * count_of(node.outputs[0]);
  }

  bool is_filter_bank(const Node& product) const {
    return std::ranges::any_of(product.inputs, [&](ValueId id) {
      const Value& value = graph_->value(id);
      if (!value.constant) return false;
      const Bytes weights = value.bytes();
      return std::ranges::none_of(doubles_of(value.type.dtype, weights),
                                  [](double weight) { return weight < 0; });
    });
  }

  const Graph* graph_;
  std::vector<FloatBounds> bounds_;
  std::vector<SingularPath> paths_;
};

}  // namespace

std::vector<bool> feeds_a_singularity(const Graph& graph) {
  SingularityTracer tracer(graph);
  tracer.trace();
  std::vector<bool> feeds(graph.mark().values);
  for (ValueId value = 0; value < graph.mark().values; ++value)
    feeds[value] = tracer.path_of(value) != SingularPath::kNone;
  return feeds;
}

}  // namespace tfc
