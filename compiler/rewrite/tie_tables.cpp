// Gather(T, i), where some product has the weights Tᵀ  →  Transpose(Gather(Tᵀ, i) along its
// columns)
//
// A language model's embeddings are often the weights of its last product too. The gather then
// reads those as they are packed, and the plan has them once.

#include <cstring>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

struct SharedMatrix {
  Type type;
  ConstantData data;
};

/// Whether `weights` is one matrix, and the transpose of `table`.
bool is_transpose_of(const Type& type, const ConstantData& weights, Expr table) {
  const auto [rows, width] = std::pair(table.shape()[0].fixed(), table.shape()[1].fixed());
  if (type.dtype != table.dtype() || type.count() != rows * width || type.shape.back() != rows)
    return false;
  // A few rows at a time, so that both are read from the cache.
  constexpr Int kRowsTogether = 32;
  const Int element = size_of(type.dtype);
  const std::byte* const cells = table.value().constant->data();
  for (Int first = 0; first < rows; first += kRowsTogether) {
    for (Int column = 0; column < width; ++column) {
      for (Int row = first; row < std::min(first + kRowsTogether, rows); ++row) {
        if (std::memcmp(cells + (row * width + column) * element,
                        weights->data() + (column * rows + row) * element, element) != 0)
          return false;
      }
    }
  }
  return true;
}

/// The weights of the graph's own matrix products.
ValueIds matrices_in(const Graph& graph) {
  ValueIds matrices;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.op.is<MatMul>() && graph.value(node.inputs[1]).constant)
      matrices.push_back(node.inputs[1]);
  }
  return matrices;
}

bool gathers_from_large_table(Expr value) {
  constexpr Int kLeastElements = 4096;
  const auto* op = value.as<Gather>();
  return op != nullptr && op->axis == 0 && value.operand(0).is_constant() &&
         value.operand(0).rank() == 2 && value.operand(0).count().fixed() >= kLeastElements;
}

/// A product of the same graph comes first, since the rewrites leave weights that a gather reads.
std::optional<Expr> transposed_table(Expr table, std::span<const SharedMatrix> everywhere) {
  Graph& graph = table.graph();
  for (const auto& [type, data] : everywhere) {
    if (!is_transpose_of(type, data, table)) continue;
    for (const ValueId id : matrices_in(graph)) {
      const Value& own = graph.value(id);
      if (own.constant == data || is_transpose_of(own.type.fixed(), own.constant, table))
        return Expr(graph, id);
    }
    return Expr(graph, graph.add_constant(type, data));
  }
  return std::nullopt;
}

void tie_tables_in(Graph& graph, std::span<const SharedMatrix> everywhere) {
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.outputs.size() != 1 || !gathers_from_large_table({graph, node.outputs[0]})) continue;
    const Expr rows(graph, node.outputs[0]);
    const Graph::Mark mark = graph.mark();
    const std::optional<Expr> weights = transposed_table(rows.operand(0), everywhere);
    if (!weights) continue;
    graph.set_origin({.guard = node.origin.guard});
    const Expr columns = make(Gather{.axis = weights->rank() - 1}, {*weights, rows.operand(1)});
    Dims shape = rows.shape();
    Ints order = iota(rows.rank());
    std::ranges::rotate(shape, shape.end() - 1);
    std::ranges::rotate(order, order.begin() + 1);
    // The copy keeps the Transpose from sinking through the layers that follow.
    graph.replace(rows.id(), make(Copy{}, {transpose(reshape(columns, shape), order)}).id(), mark);
  }
}

}  // namespace

void tie_tables(std::span<NamedGraph> entries) {
  std::vector<SharedMatrix> everywhere;
  for (const NamedGraph& entry : entries) {
    visit_with_bodies(entry.graph, [&](const Graph& graph) {
      for (const ValueId id : matrices_in(graph))
        everywhere.push_back({graph.value(id).type.fixed(), graph.value(id).constant});
    });
  }
  for (NamedGraph& entry : entries)
    change_with_bodies(entry.graph, [&](Graph& graph) { tie_tables_in(graph, everywhere); });
}

}  // namespace tfc
