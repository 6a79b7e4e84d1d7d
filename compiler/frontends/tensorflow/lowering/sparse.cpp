// Ops on sparse tensors, which are three dense ones: positions, values and a shape.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Expr positions_at(NodeContext& node, Int index, Int rank) {
  const Expr positions = node.indices(index);
  expect_rank(positions, 2, "indices");
  return conformed(positions, {positions.shape()[0], rank}, "its indices do not fit its shape");
}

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

Exprs lower_sparse_reshape(NodeContext& node) {
  const Dims before = node.sizes(1);
  const Dims after = new_shape(node, before);
  check_type({DType::Bool, before});
  check_type({DType::Bool, after});
  check_equal(node.graph(), product(before), product(after),
              text("cannot reshape {} to {}", to_string(before), to_string(after)));
  const Expr positions = positions_at(node, 0, std::ssize(before));
  return {before == after ? positions : unravelled(ravelled(positions, before), after),
          integers(node.graph(), after)};
}

Exprs filled_rows(NodeContext& node, const SparseRows& matrix) {
  Scope& scope = node.scope();
  const Partition& before = matrix.partition;
  const Partition after =
      measured_partition(scope, maximum(before.lengths, 1),
                         {std::max(most_in_a_row(scope, before), 1.0),
                          static_cast<double>(before.total.most() + before.rows().most())});
  const auto filled_with = [&](Expr values, Expr fill) {
    return refitted_rows(values, before, after, fill);
  };
  const auto columns =
      matrix.columns.transform([&](Expr own) { return filled_with(own, filled(own, {}, 0)); });
  const Expr starts = slice_along(row_splits(scope, after), 0, 0, after.rows());
  return {sparse_indices(scope, {after, columns, matrix.width.transform([](Dim width) {
                                   return greatest_of(width, 1);
                                 })}),
          filled_with(node.input(1), node.input(3)), equal(before.lengths, 0),
          repeated_in_rows(starts, before) + places_in_rows(before)};
}

/// The op also sorts the entries by their rows, and tells where each has gone.
Exprs lower_fill_empty_rows(NodeContext& node) {
  Graph& graph = node.graph();
  const Exprs extents = elements_of(node.input(2));
  const Int rank = std::ssize(extents);
  require(rank > 0, "its shape is that of a scalar");
  const Dim row_count = measured_size(node.scope(), extents[0]);
  const Expr given = positions_at(node, 0, rank);
  if (const auto matrix = sparse_rows_of(node.scope(), given);
      matrix && matrix->partition.rows() == row_count)
    return filled_rows(node, *matrix);
  const Dim entries = given.shape()[0];
  const Scatter replace{.update = Update::Replace};
  const auto flags = [&](Dim count, Int value) {
    return broadcast_to(integers(graph, {value}, DType::Bool), {count});
  };
  const Expr is_empty =
      scatter(flags(row_count, 1), 1, channel(given, 0), flags(entries, 0), replace);

  const Expr empty_rows = positions_of(node.scope(), is_empty);
  const Dim added = empty_rows.count();
  const Expr positions = concat({given, fitted(reshape(empty_rows, {added, 1}), 1, rank)}, 0);
  const Expr values =
      concat({conformed(node.input(1), {entries}, "it needs a value for each index"),
              broadcast_to(node.input(3), {added})},
             0);
  const Dim total = entries + added;
  const Expr order = make(Sort{.count = total}, {-flattened(channel(positions, 0))});
  const Expr places = scatter(filled(given, {total}, 0), 1, order, counting(graph, total), replace);
  return {gather(positions, order), gather(values, order), is_empty,
          slice_along(places, 0, 0, entries)};
}

/// The best label of each step, without blanks, and minus the sum of the best scores.
Exprs lower_greedy_decoder(NodeContext& node) {
  expect_rank(node.input(0), 3, "input");
  const Expr scores = swapped(node.input(0), 0, 1);
  const Dim batch = scores.shape()[0];
  const Dim steps = scores.shape()[1];
  const Dim classes = scores.shape()[2];
  const Int blank = node.integer("blank_index", -1);
  require(blank >= -kMaxElements && blank < kMaxElements, "blank_index is out of range");
  check_at_most(node.graph(), blank < 0 ? -blank : blank + 1, classes,
                "blank_index is not a class");
  const Expr lengths = reshape(node.indices(1), {batch, 1});
  check_all(less_equal(lengths, steps), text("a length is over {}", to_string(steps)));

  const Expr best = make(Sort{.count = 1}, {scores});
  const Expr labels = reshape(cast(best, DType::I64), {batch, steps});
  const Expr is_reached = less(counting(node.graph(), steps), lengths);
  Expr is_kept = both(is_reached, negated(equal(labels, blank < 0 ? classes + blank : Dim(blank))));
  if (node.flag("merge_repeated"))
    is_kept = both(is_kept, negated(equal(labels, delayed(labels, 1, -1))));

  const Expr kept = positions_of(node.scope(), is_kept);
  const Expr counts = running_count(is_kept);
  const Expr places = reshape(gather(flattened(counts), kept) - 1, {kept.count(), 1});
  const Expr best_scores =
      select(is_reached, reshape(gather_last(scores, best), labels.shape()), 0);
  return {concat({channel(unravelled(kept, labels.shape()), 0), places}, 1),
          gather(flattened(labels), kept),
          concat({integers(node.graph(), {batch}), flattened(greatest_in(counts, 0))}, 0),
          -reduce(best_scores, Reduction::Sum, {1})};
}

}  // namespace

OpFamily sparse_ops() {
  std::vector<OpRow> rows = {
      {{"SparseReshape"}, lower_sparse_reshape, {.outputs = "output_indices output_shape"}},
      {{"SparseFillEmptyRows"},
       lower_fill_empty_rows,
       {.outputs = "output_indices output_values empty_row_indicator reverse_index_map"}},
      {{"CTCGreedyDecoder"},
       lower_greedy_decoder,
       {.outputs = "decoded_indices decoded_values decoded_shape log_probability"}},
  };
  return {.title = "Sparse tensors", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
