#include "compiler/frontends/tensorflow/control/counters.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc::tf {
namespace {

class CounterReader {
 public:
  CounterReader(const Lowerer& lowerer, const LoopFrame& loop, const Flows& first)
      : lowerer_(&lowerer), model_(&lowerer.model()), loop_(&loop) {
    for (const auto& [number, variable] : std::views::enumerate(loop.variables)) {
      const auto* start = std::get_if<Expr>(&first[number].value);
      if (variable.increment > 0 && first[number].is_live() && start != nullptr)
        counters_[number] = {range_of(lowerer.scope(), *start), variable.increment};
    }
  }

  TripCount result(double most_iterations) {
    const std::vector<TensorRef>& condition = model_->nodes[loop_->condition].inputs;
    const double counted = condition.empty() ? HUGE_VAL : iterations_under(condition[0], 0);
    return trip_count(std::min(counted, most_iterations), counters_);
  }

 private:
  static constexpr Int kDeepest = 8;

  Int variable_at(TensorRef tensor) const {
    return std::ranges::find(loop_->variables, model_->source_of(tensor).node,
                             &LoopVariable::merge) -
           loop_->variables.begin();
  }

  bool is_invariant(TensorRef tensor, Int depth) const {
    const NodeDef& node = model_->nodes[model_->source_of(tensor).node];
    const Int variable = variable_at(tensor);
    if (variable < std::ssize(loop_->variables)) return loop_->variables[variable].is_invariant;
    if (has_role(node, kEnter)) return true;
    return depth < kDeepest && !has_role(node, kUsesVariable) &&
           std::ranges::all_of(
               node.inputs, [&](TensorRef input) { return is_invariant(input, depth + 1); });
  }

  double iterations_under(TensorRef condition, Int depth) {
    const NodeDef& node = model_->nodes[model_->source_of(condition).node];
    if (depth == kDeepest || node.inputs.empty()) return HUGE_VAL;
    if (node.op == "ToBool") return iterations_under(node.inputs[0], depth + 1);
    if (node.inputs.size() != 2) return HUGE_VAL;
    if (node.op == "LogicalAnd")
      return std::min(iterations_under(node.inputs[0], depth + 1),
                      iterations_under(node.inputs[1], depth + 1));
    const Int variable = variable_at(node.inputs[0]);
    if ((node.op != "Less" && node.op != "LessEqual") || !counters_.contains(variable) ||
        !is_invariant(node.inputs[1], 0))
      return HUGE_VAL;
    const Flow limit = lowerer_->flow_of(node.inputs[1]);
    if (!limit.is_live() || !std::holds_alternative<Expr>(limit.value)) return HUGE_VAL;
    if (const std::optional<Dim> size = size_in(std::get<Expr>(limit.value)))
      counters_[variable].last = *size - (node.op == "Less" ? 1 : 0);
    const double most = most_of(lowerer_->scope(), std::get<Expr>(limit.value));
    return counters_.at(variable).iterations_below(most + (node.op == "Less" ? 0 : 1));
  }

  const Lowerer* lowerer_;
  const Model* model_;
  const LoopFrame* loop_;
  /// By their variables' numbers.
  std::map<Int, LoopCounter> counters_;
};

}  // namespace

TripCount trip_count_of(const Lowerer& lowerer, const LoopFrame& loop, const Flows& first,
                        double most_iterations) {
  return CounterReader(lowerer, loop, first).result(most_iterations);
}

}  // namespace tfc::tf
