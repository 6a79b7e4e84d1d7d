#include "compiler/precision/finite_checks.hpp"

#include "compiler/precision/magnitude_bound.hpp"

namespace tfc {

Expr checked_finite(Expr value) {
  const bool is_finite = magnitude_bound(value) < kInfinity;
  return is_finite ? value : apply(Function::CheckFinite, {value});
}

Graph without_finite_checks(Graph graph) {
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.op.is(Function::CheckFinite))
      graph.replace(node.outputs[0], node.inputs[0], graph.mark());
  }
  return graph;
}

}  // namespace tfc
