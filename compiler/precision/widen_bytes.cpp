// product(bytes, w), padded with z  →  product(Cast(bytes) - z, w) + the sums of z * w
//
// Without VNNI, bytes whose pairs may overflow a word are slower than words. The sums are the same
// integers either way, so each variant takes the form that suits it.

#include "compiler/precision/filter.hpp"
#include "compiler/precision/layer_cost.hpp"
#include "compiler/precision/passes.hpp"

namespace tfc {
namespace {

std::optional<Expr> sums_of_words(Expr sums, const CompileOptions& options) {
  const Op op = sums.producer()->op;
  const Expr codes = sums.operand(0);
  const Expr weights = sums.operand(1);
  const std::optional<FilterShape> filter = FilterShape::of(op, weights);
  if (!filter || codes.dtype() != DType::U8 || weights.dtype() != DType::I8 ||
      sums.operands().size() > 2)
    return std::nullopt;
  const Op of_words = with_sums(op, Sums::Wide);
  if (layer_cost(op, codes.type(), weights.type(), options) <=
      layer_cost(of_words, {DType::I16, codes.shape()}, weights.type(), options))
    return std::nullopt;

  const Expr words = cast(codes, DType::I16);
  const auto* convolution = op.as<Convolution>();
  if (convolution == nullptr || convolution->padding.empty())
    return make(of_words, {words, weights});
  const Ints zero_points(convolution->padding.begin(), convolution->padding.end());
  const auto values = weights.value().elements<std::int8_t>();
  Ints excess(filter->all_outputs());
  filter->for_each([&](Int index, Int input, Int output) {
    excess[output] += zero_points[input] * values[index];
  });
  Graph& graph = sums.graph();
  const Expr centred =
      words - constant(graph, {DType::I16, {std::ssize(zero_points)}}, zero_points);
  return make(of_words, {centred, weights}) +
         constant(graph, {DType::I32, {std::ssize(excess)}}, excess);
}

}  // namespace

void widen_bytes(Graph& graph, const CompileOptions& options) {
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (!node.op.is_product() || node.op.sums() != Sums::Wide) continue;
    const Graph::Mark mark = graph.mark();
    graph.set_origin({.guard = node.origin.guard});
    if (const std::optional<Expr> better = sums_of_words({graph, node.outputs[0]}, options))
      graph.replace(node.outputs[0], better->id(), mark);
  }
}

}  // namespace tfc
