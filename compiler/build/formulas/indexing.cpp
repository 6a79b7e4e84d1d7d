#include "compiler/build/formulas/indexing.hpp"

#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

Expr strides_of(Graph& graph, const Dims& shape) {
  Dims strides;
  for (Int dim = 1; dim <= std::ssize(shape); ++dim)
    strides.push_back(product(std::span(shape).subspan(dim)));
  return integers(graph, strides);
}

}  // namespace

Expr scatter(Expr table, Int dims, Expr indices, Expr updates, const Scatter& op) {
  if (table.dtype() == DType::C64 && op.update == Update::Add) {
    const Bitcast to_pairs{.dtype = DType::F32};
    return make(Bitcast{.dtype = DType::C64},
                {scatter(make(to_pairs, {table}), dims, indices, make(to_pairs, {updates}), op)});
  }
  const Dim width = product(dims_of(table, dims));
  const Expr rows = reshape(table, {product(dims_of(table, 0, dims)), width});
  if (indices.is_empty()) return table;
  return reshape(make(op, {rows, flattened(indices), reshape(updates, {indices.count(), width})}),
                 table.shape());
}

Expr without_nan_extremes(Expr updates, Update update) {
  if (!is_float(updates.dtype()) || (update != Update::Max && update != Update::Min))
    return updates;
  return select(apply(Function::IsNan, {updates}), outer_limit(updates, update == Update::Min),
                updates);
}

Expr ravelled(Expr positions, const Dims& shape) {
  if (shape.size() == 1) return positions;
  return reduce(positions * strides_of(positions.graph(), shape), Reduction::Sum,
                {positions.rank() - 1});
}

Expr unravelled(Expr indices, const Dims& shape) {
  const Expr column = reshape(indices, {indices.count(), 1});
  if (shape.size() == 1) return column;
  // With an extent of 0 there is no index to divide.
  Dims extents;
  for (const Dim extent : shape) extents.push_back(greatest_of(extent, 1));
  Graph& graph = indices.graph();
  return binary(Function::FloorMod, column / strides_of(graph, extents), integers(graph, extents));
}

Expr search(Expr sorted, Expr values, bool passes_equal) {
  const Dims shape = joined(dims_of(sorted, 0, -1), dims_of(values, -1));
  return make(Search{.passes_equal = passes_equal},
              {sorted, conformed(values, shape, "it needs a sorted row for each row of values")});
}

}  // namespace tfc
