#include "compiler/build/control/branches.hpp"

#include <ranges>

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/contract/limits.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {

void BranchJoin::begin(std::optional<bool> side) const {
  Conditions conditions = conditions_;
  if (side) conditions[predicate_.id()] = *side;
  begin_layer(scope_->graph(), source_, conditions);
}

Expr BranchJoin::selected(Expr if_true, Expr if_false) const {
  if (if_true.shape() == if_false.shape()) return select(predicate_, if_true, if_false);
  Graph& graph = scope_->graph();
  Dims common;
  Dims taken;
  for (const auto [first, second] : std::views::zip(if_true.shape(), if_false.shape())) {
    common.push_back(greatest_of(first, second));
    const Expr extent = size_scalar(graph, first);
    taken.push_back(measured_extent(
        *scope_, first == second ? extent : select(predicate_, extent, second), common.back()));
  }
  begin(true);
  if_true = fitted(if_true, common);
  begin(false);
  if_false = fitted(if_false, common);
  begin(std::nullopt);
  return fitted(select(predicate_, if_true, if_false), taken);
}

std::optional<Expr> guard_of(Graph& graph, const Conditions& conditions) {
  check_limit(std::ssize(conditions), kMaxBranchDepth, "nested conditions");
  graph.set_origin({});
  std::optional<Expr> guard;
  for (const auto& [id, side] : conditions) {
    const Expr predicate(graph, id);
    const Expr holds = side ? predicate : apply(Function::Not, {predicate});
    guard = guard ? both(*guard, holds) : holds;
  }
  return guard;
}

void begin_layer(Graph& graph, const std::string& source, const Conditions& conditions) {
  const std::optional<Expr> guard = guard_of(graph, conditions);
  graph.set_origin({.guard = guard ? guard->id() : kNone, .sources = {source}});
}

}  // namespace tfc
