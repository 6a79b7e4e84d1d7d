#include <array>
#include <ranges>
#include "compiler/ir/verifier.hpp"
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

bool apply_rule(Graph& graph, const Node& node, const Rule& rule) {
  const Graph::Mark mark = graph.mark();
  graph.set_origin({.guard = node.origin.guard});
  const std::optional<Expr> better = result_of(rule, {graph, node.outputs[0]});
  // Sizes that vary may be equal without being known to be.
  if (!better || better->id() == node.outputs[0] ||
      better->shape() != graph.value(node.outputs[0]).type.shape) {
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

namespace {

template <auto... kRules>
void by_rules(Graph& graph) {
  apply_rules(graph, {kRules...});
}

struct Pass {
  std::string_view name;
  void (*run)(Graph&);
};

constexpr auto kPasses = std::to_array<Pass>({
    // First, so that what leaves a loop takes part in the other passes.
    {"loops", rewrite_loops},
    // Before the rewrites that know only float32.
    {"compute-in-float32", by_rules<compute_in_float32>},
    // A forward pool or LRN that a gradient repeats for its workspace runs once.
    {"share-workspaces", by_rules<share_workspace>},
    // While the reshapes of SpaceToBatch and BatchToSpace are where the importer put them.
    {"recognise-dilation", by_rules<recognise_dilation>},
    // Once before views move, which may leave one in the middle of a pattern.
    {"recognise", by_rules<recognise_activation, recognise_layer_norm, test_sign_of_zero>},
    // Views move down, until they cancel or stop standing between ops that could merge.
    {"sink-views", by_rules<sink_transpose, sink_reshape>},
    // And again before anything is folded into weights, which would take the patterns apart.
    {"recognise-again", by_rules<recognise_activation, recognise_layer_norm>},
    // Pads go into windows, and scales, shifts and permutations into weights.
    {"fold", by_rules<sink_transpose, sink_reshape, fold_padding, fold_affine, permute_flattened>},
    // Tensors shrink as early as they can. After folding, which needs the convolutions last.
    {"shrink-early", by_rules<hoist_stride, commute_pooling>},
    // After the norms have been recognised by their reductions.
    {"split-reductions", by_rules<split_reduction>},
    // Shapes that their kernels do badly. After folding, and once each Transpose has sunk.
    {"respell", by_rules<sum_products, split_depth, repeat_channels, spell_out_softmax>},
    // Input normalization gets long rows, now that no rewrite looks for per-channel constants.
    {"widen-constants", by_rules<widen_constants>},
    // Last, so that each projection already has its scale and its bias.
    {"merge-projections", merge_projections},
});

}  // namespace

std::vector<std::string> rewrite_names() {
  return {std::from_range,
          kPasses | std::views::transform([](const Pass& pass) { return std::string(pass.name); })};
}

void rewrite(Graph& graph, const PassObserver& after_pass) {
  for (const auto& [name, run] : kPasses) {
    run(graph);
    in_context(
        [&] {
          return text("a fault in tfc's pass '{}'; please report it, and compile with -O0", name);
        },
        [&] { verify(graph); });
    if (after_pass) after_pass(name, graph);
  }
}

}  // namespace tfc
