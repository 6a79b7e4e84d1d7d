#include "compiler/build/layers/keys.hpp"

#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {

Expr ascending_order(Expr key) {
  // Unlike a negation, the complement reverses the order of all integers.
  return make(Sort{.count = key.shape().back()}, {-1 - key});
}

Expr ascending_order(Graph& graph, const Exprs& keys, Dim count) {
  if (keys.empty()) return counting(graph, count);
  // One key that stood for them all might overflow.
  Expr order = cast(ascending_order(keys.back()), DType::I64);
  for (const Expr key : keys | std::views::reverse | std::views::drop(1))
    order = gather(order, ascending_order(gather(key, order)));
  return order;
}

Exprs each_gathered(Exprs vectors, Expr positions) {
  for (Expr& vector : vectors) vector = gather(vector, positions);
  return vectors;
}

Expr starts_run(Graph& graph, const Exprs& keys, Dim count) {
  Expr starts = equal(counting(graph, count), 0);
  for (const Expr key : keys)
    starts = either(starts, binary(Function::NotEqual, key, delayed(key, 1, 0)));
  return starts;
}

KeyGroups grouped_by(Scope& scope, const Exprs& keys, Dim count) {
  const Expr order = ascending_order(scope.graph(), keys, count);
  const Expr starts = starts_run(scope.graph(), each_gathered(keys, order), count);
  return {order, running_count(starts) - 1, gather(order, positions_of(scope, starts))};
}

void check_ascending(const Exprs& keys, Ties ties, std::string message) {
  if (keys.empty()) return;
  Graph& graph = keys[0].graph();
  Expr ascends = size_scalar(graph, ties == Ties::kAllowed ? 1 : 0, DType::Bool);
  for (const Expr key : keys | std::views::reverse) {
    const Expr previous = delayed(key, 1, 0);
    ascends = either(less(previous, key), both(equal(previous, key), ascends));
  }
  check_all(either(ascends, equal(counting(graph, keys[0].count()), 0)), std::move(message));
}

}  // namespace tfc
