// Applies rewrite rules to a graph until none applies.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// An op whose operands have become constants that it fails on stays, and fails a run that reaches
/// it.
std::optional<Expr> result_of(const Rule& rule, Expr value) {
  try {
    return rule(value);
  } catch (const Failure& failure) {
    if (failure.cause() != Cause::kBadData) throw;
    return std::nullopt;
  }
}

/// An op with NaN for an attribute does not equal itself, so a rule that changes nothing makes it
/// anew, and would do so for ever.
bool repeats(Expr value, const Node& node) {
  const Node* made = value.producer();
  // NOLINTNEXTLINE(misc-redundant-expression)
  return made != nullptr && made->inputs == node.inputs && !(node.op == node.op) &&
         made->op.name() == node.op.name();
}

bool apply_rule(Graph& graph, const Node& node, const Rule& rule) {
  const Graph::Mark mark = graph.mark();
  graph.set_origin({.guard = node.origin.guard});
  const std::optional<Expr> better = result_of(rule, {graph, node.outputs[0]});
  // Sizes that vary may be equal without being known to be.
  if (!better || better->id() == node.outputs[0] || repeats(*better, node) ||
      better->type() != graph.value(node.outputs[0]).type) {
    graph.remove_unread(mark);
    return false;
  }
  graph.replace(node.outputs[0], better->id(), mark);
  return true;
}

}  // namespace

void apply_rules(Graph& graph, std::initializer_list<Rule> rules) {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const NodeId id : graph.ordered_nodes()) {
      const Node& node = graph.node(id);
      if (node.is_removed || node.outputs.size() != 1 || node.body) continue;
      has_changed |= apply_rule(graph, node, simplify) ||
                     std::ranges::any_of(
                         rules, [&](const Rule& rule) { return apply_rule(graph, node, rule); });
    }
  }
}

}  // namespace tfc
