#include "compiler/ir/verifier.hpp"
#include "compiler/rewrite/rules.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

bool apply_rule(Graph& graph, const Node& node, Rule rule) {
  const Graph::Mark mark = graph.mark();
  graph.set_origin({.guard = node.origin.guard});
  const std::optional<Expr> better = rule({graph, node.outputs[0]});
  if (!better || better->id() == node.outputs[0]) {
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
      if (node.is_removed || node.outputs.size() != 1) continue;
      has_changed |=
          apply_rule(graph, node, simplify) ||
          std::ranges::any_of(rules, [&](Rule rule) { return apply_rule(graph, node, rule); });
    }
  }
}

void rewrite(Graph& graph) {
  const auto check = [&](std::string_view pass) {
    in_context(
        [&] {
          return text("a fault in tfc's pass '{}'; please report it, and compile with -O0", pass);
        },
        [&] { verify(graph); });
  };
  const auto pass = [&](std::string_view name, std::initializer_list<Rule> rules) {
    apply_rules(graph, rules);
    check(name);
  };
  // A forward pool or LRN that a gradient repeats for its workspace runs once.
  pass("share workspaces", {share_workspace});
  // Once before views move, which may leave one in the middle of a pattern.
  pass("recognise functions", {recognise_activation, recognise_layer_norm});
  // Views move down, until they cancel or stop standing between ops that could merge.
  pass("sink views", {sink_transpose, sink_reshape});
  // And again before anything is folded into weights, which would take the patterns apart.
  pass("recognise functions again", {recognise_activation, recognise_layer_norm});
  // Pads go into windows, and scales, shifts and permutations into weights.
  pass("fold", {sink_transpose, sink_reshape, fold_padding, fold_affine, permute_flattened});
  // Tensors shrink as early as they can. After folding, which needs the convolutions last.
  pass("shrink early", {hoist_stride, commute_pooling});
  // Input normalization gets long rows, now that no rewrite looks for per-channel constants.
  pass("widen constants", {widen_constants});
  // Last, so that each projection already has its scale and its bias.
  merge_projections(graph);
  check("merge projections");
}

}  // namespace tfc
