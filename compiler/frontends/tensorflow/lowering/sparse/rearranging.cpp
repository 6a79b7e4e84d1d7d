// Ops that give a sparse tensor another shape or order, or fill its empty rows.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/keys.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/frontends/tensorflow/lowering/sparse/sparse_tensor.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// SparseReshape's new shape, of which a run may leave one extent open.
Dims new_shape(NodeContext& node, const Dims& before) {
  if (!node.may_leave_open(2)) return completed(node.scope(), node.sizes(2), before);
  const Exprs given = elements_of(node.input(2));
  Expr rest = size_scalar(node.graph(), product(before));
  for (const Expr extent : given) rest = rest / maximum(extent, 1);
  Dims shape;
  for (const Expr extent : given) {
    shape.push_back(size_up_to(node.scope(), unless_open(node.scope(), extent, rest),
                               nonzero_product(before).most(),
                               text("cannot reshape {} to the shape that it is given", before)));
  }
  return shape;
}

/// Whether a dense tensor could have the shape. Its extents can then be sizes, which keeps their
/// bounds for later ops.
bool is_moderate(const Scope& scope, const Exprs& shape) {
  double elements = 1;
  for (const Expr extent : shape) elements *= std::max(most_of(scope, extent), 1.0);
  return elements <= kLargestBound;
}

Exprs reshaped_by_sizes(NodeContext& node) {
  const Dims before = node.sizes(1);
  const Dims after = new_shape(node, before);
  check_type({DType::Bool, before});
  check_type({DType::Bool, after});
  check_equal(node.graph(), product(before), product(after),
              text("cannot reshape {} to {}", to_string(before), to_string(after)));
  const Expr indices = indices_input(node, 0, std::ssize(before));
  return {before == after ? indices : unravelled(ravelled(indices, before), after),
          integers(node.graph(), after)};
}

Expr product_of(Graph& graph, const Exprs& factors) {
  return std::ranges::fold_left(factors, size_scalar(graph, 1), std::multiplies());
}

/// `shape`, with a -1 replaced by the extent that makes it hold as many elements as `before`.
Exprs completed_extents(Scope& scope, Exprs shape, const Exprs& before) {
  const Expr total = product_of(scope.graph(), before);
  Expr rest = total;
  for (const Expr extent : shape) rest = rest / maximum(extent, 1);
  const std::string misfit = "its new shape does not hold as many elements as its old one";
  for (Expr& extent : shape) {
    extent = unless_open(scope, extent, rest);
    check_all(less_equal(0, extent), misfit);
  }
  check_same_extents({product_of(scope.graph(), shape)}, {total}, misfit);
  return shape;
}

Exprs lower_sparse_reshape(NodeContext& node) {
  Graph& graph = node.graph();
  const Exprs before = elements_of(node.input(1));
  if (is_moderate(node.scope(), before)) return reshaped_by_sizes(node);
  const Exprs given = elements_of(node.input(2));
  const Expr indices = indices_input(node, 0, std::ssize(before));
  const auto keeps = [&](Int dim) {
    return given[dim] == before[dim] || (given[dim].is_constant() && before[dim].is_constant() &&
                                         given[dim].ints() == before[dim].ints());
  };
  // An embedding lookup makes its ids a matrix, which they mostly are.
  if (before.size() == 2 && given.size() == 2 && keeps(1) && (keeps(0) || given[0].scalar() == -1))
    return {indices, node.indices(1)};

  const Exprs after = completed_extents(node.scope(), given, before);
  const Dim entries = indices.shape()[0];
  Expr places = filled(indices, {entries}, 0);
  for (const auto [dim, extent] : std::views::enumerate(before))
    places = places * extent + flattened(channel(indices, dim));
  Exprs coordinates = after;
  for (Expr& coordinate : coordinates | std::views::reverse) {
    const Expr extent = maximum(coordinate, 1);
    coordinate = binary(Function::Mod, places, extent);
    places = places / extent;
  }
  return {index_matrix(graph, coordinates, entries), shape_vector(graph, after)};
}

Exprs lower_sparse_reorder(NodeContext& node) {
  const SparseTensor x = sparse_input(node, 0);
  if (x.has_ordered_rows()) return {x.indices, x.values};
  return each_gathered({x.indices, x.values},
                       ascending_order(node.graph(), x.coordinates(), x.entries()));
}

// The two ops that fill rows give indices, values, which rows were empty, and where each entry has
// gone.

Partition with_no_empty_row(Scope& scope, const Partition& rows) {
  return measured_partition(scope, maximum(rows.lengths, 1),
                            {std::max(most_in_a_row(scope, rows), 1.0),
                             static_cast<double>(rows.total.most() + rows.rows().most())});
}

Exprs filled_rows(NodeContext& node, Expr indices, const Partition& before,
                  const Partition& after) {
  const Expr starts = slice_along(row_splits(node.scope(), after), 0, 0, after.rows());
  return {indices, refitted_rows(node.input(1), before, after, node.input(3)),
          equal(before.lengths, 0), repeated_in_rows(starts, before) + places_in_rows(before)};
}

/// For any indices, which it sorts by their rows.
Exprs filled_by_sorting(NodeContext& node, Expr given, Dim rows) {
  Graph& graph = node.graph();
  const Dim entries = given.shape()[0];
  const Scatter replace{.update = Update::Replace};
  const auto flags = [&](Dim count, Int value) {
    return broadcast_to(integers(graph, {value}, DType::Bool), {count});
  };
  const Expr is_empty = scatter(flags(rows, 1), 1, channel(given, 0), flags(entries, 0), replace);

  const Expr empty_rows = positions_of(node.scope(), is_empty);
  const Dim added = empty_rows.count();
  const Expr indices =
      concat({given, fitted(reshape(empty_rows, {added, 1}), 1, given.shape()[1])}, 0);
  const Expr values =
      concat({conformed(node.input(1), {entries}, "it needs a value for each index"),
              broadcast_to(node.input(3), {added})},
             0);
  const Dim total = entries + added;
  const Expr order = ascending_order(flattened(channel(indices, 0)));
  const Expr places = scatter(filled(given, {total}, 0), 1, order, counting(graph, total), replace);
  return {gather(indices, order), gather(values, order), is_empty,
          slice_along(places, 0, 0, entries)};
}

Exprs lower_fill_empty_rows(NodeContext& node) {
  Scope& scope = node.scope();
  const SparseTensor x = sparse_input(node, 0);
  require(x.rank() > 0, "its shape is that of a scalar");
  if (!x.matrix) return filled_by_sorting(node, x.indices, measured_size(scope, x.shape[0]));
  const Partition& before = x.matrix->partition;
  SparseRows after{with_no_empty_row(scope, before)};
  after.columns = x.matrix->columns.transform(
      [&](Expr own) { return refitted_rows(own, before, after.partition, filled(own, {}, 0)); });
  after.width = x.matrix->width.transform([](Dim width) { return greatest_of(width, 1); });
  return filled_rows(node, sparse_indices(scope, after), before, after.partition);
}

Exprs lower_fill_empty_ragged_rows(NodeContext& node) {
  Scope& scope = node.scope();
  const Expr ids = node.indices(0);
  expect_rank(ids, 1, "row ids");
  const Dim rows = node.size(2);
  if (const auto before = partition_of_row_ids(scope, ids); before && before->rows() == rows) {
    const Partition after = with_no_empty_row(scope, *before);
    return filled_rows(node, row_ids(scope, after), *before, after);
  }
  Exprs results = filled_by_sorting(node, reshape(ids, {ids.count(), 1}), rows);
  results[0] = flattened(results[0]);
  // The scatter has checked the ids, and later ops take the number of rows from the last.
  if (!results[0].is_constant())
    scope.sizes().give_range(results[0], {0, std::max(static_cast<double>(rows.most()) - 1, 0.0)});
  return results;
}

}  // namespace

OpFamily sparse_ops() {
  std::vector<OpRow> rows = {
      {{"SparseReshape"}, lower_sparse_reshape, {.outputs = "output_indices output_shape"}},
      {{"SparseReorder"}, lower_sparse_reorder, {.outputs = "output_indices output_values"}},
      {{"SparseFillEmptyRows"},
       lower_fill_empty_rows,
       {.outputs = "output_indices output_values empty_row_indicator reverse_index_map"}},
      {{"RaggedFillEmptyRows"},
       lower_fill_empty_ragged_rows,
       {.outputs = "output_value_rowids output_values empty_row_indicator reverse_index_map"}},
  };
  return {.title = "Sparse tensors", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
