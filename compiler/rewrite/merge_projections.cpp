// x·Wq + bq,  x·Wk + bk,  x·Wv + bv  →  slices of  x·[Wq Wk Wv] + [bq bk bv]
//
// The weights are constant matrices. Each result goes only into attention's products, slices or the
// rows of a cache, through any views. Those read a slice in place, whereas an elementwise reader
// would lose its merge.

#include <algorithm>

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

struct Projection {
  Expr result;
  Linear linear;
};

bool is_read_in_place(const Graph& graph, ValueId value) {
  return std::ranges::all_of(graph.value(value).readers, [&](NodeId reader) {
    if (reader == kNone) return false;
    const Node& node = graph.node(reader);
    return node.op.is<MatMul>() || node.op.is<Attend>() || node.op.is<Slice>() ||
           node.op.is<Scatter>() || (node.op.is_view() && is_read_in_place(graph, node.outputs[0]));
  });
}

void merge(Graph& graph, const std::vector<Projection>& projections) {
  const Graph::Mark mark = graph.mark();
  const Linear& first = projections[0].linear;
  const Int last = first.product.rank() - 1;
  Origin origin{.guard = first.product.producer()->origin.guard};
  Exprs weights;
  Exprs biases;
  for (const auto& [result, linear] : projections) {
    for (const Expr part : {linear.product, result})
      origin.add_sources(part.producer()->origin.sources);
    Dims row(last + 1, 1);
    row[last] = result.shape()[last];
    weights.push_back(linear.weights());
    biases.push_back(broadcast_to(linear.bias.value_or(scalar_like(result, 0)), row));
  }
  graph.set_origin(origin);
  const Expr merged = make(MatMul{}, {first.input(), concat(weights, last)}) + concat(biases, last);
  graph.set_origin({.guard = origin.guard});
  for (Dim start = 0; const Projection& projection : projections) {
    const Graph::Mark before_slice = graph.mark();
    const Dim width = projection.result.shape()[last];
    graph.replace(projection.result.id(), slice_along(merged, last, start, width).id(),
                  before_slice);
    start += width;
  }
  graph.remove_unread(mark);
}

}  // namespace

void merge_projections(Graph& graph) {
  std::map<std::pair<ValueId, ValueId>, std::vector<Projection>> by_input_and_guard;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.outputs.size() != 1 || !is_read_in_place(graph, node.outputs[0])) continue;
    const Expr result(graph, node.outputs[0]);
    const std::optional<Linear> linear = Linear::of(result);
    if (!linear || linear->product.as<MatMul>() == nullptr) continue;
    const bool is_one_matrix =
        linear->weights().count() == product(std::span(linear->weights().shape()).last(2));
    const ValueId guard = linear->product.producer()->origin.guard;
    if (is_one_matrix && guard == node.origin.guard)
      by_input_and_guard[{linear->input().id(), guard}].push_back({result, *linear});
  }
  for (const auto& [key, projections] : by_input_and_guard) {
    if (projections.size() > 1) merge(graph, projections);
  }
}

}  // namespace tfc
