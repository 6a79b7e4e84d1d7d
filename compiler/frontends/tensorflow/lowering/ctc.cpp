// CTC's decoders, which give each row's labels as a sparse matrix.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// [batch, steps, classes].
Expr scores_by_row(NodeContext& node) {
  expect_rank(node.input(0), 3, "input");
  return swapped(node.input(0), 0, 1);
}

Expr sequence_lengths(NodeContext& node, Expr scores) {
  const Expr lengths = reshape(node.indices(1), {scores.shape()[0]});
  const Dim steps = scores.shape()[1];
  check_all(less_equal(lengths, steps), text("a length is over {}", to_string(steps)));
  return lengths;
}

/// The indices and the shape of a result whose rows have at most `steps` labels.
std::pair<Expr, Expr> decoded_layout(Scope& scope, const Partition& rows, Dim steps) {
  const Dim width = measured_extent(scope, greatest_in(rows.lengths, 0), steps);
  return {sparse_indices(scope, {.partition = rows, .width = width}),
          integers(scope.graph(), {rows.rows(), width})};
}

/// The best label of each step, without blanks, and minus the sum of the best scores.
Exprs lower_greedy_decoder(NodeContext& node) {
  const Expr scores = scores_by_row(node);
  const Dim batch = scores.shape()[0];
  const Dim steps = scores.shape()[1];
  const Dim classes = scores.shape()[2];
  const Int blank = node.integer("blank_index", -1);
  require(blank >= -kMaxElements && blank < kMaxElements, "blank_index is out of range");
  check_at_most(node.graph(), blank < 0 ? -blank : blank + 1, classes,
                "blank_index is not a class");
  const Expr lengths = reshape(sequence_lengths(node, scores), {batch, 1});

  const Expr best = make(Sort{.count = 1}, {scores});
  const Expr labels = reshape(cast(best, DType::I64), {batch, steps});
  const Expr is_reached = less(counting(node.graph(), steps), lengths);
  Expr is_kept = both(is_reached, negated(equal(labels, blank < 0 ? classes + blank : Dim(blank))));
  if (node.flag("merge_repeated"))
    is_kept = both(is_kept, negated(equal(labels, delayed(labels, 1, -1))));

  const Expr kept = positions_of(node.scope(), is_kept);
  const Partition rows = known_partition(
      node.scope(), flattened(reduce(cast(is_kept, DType::I64), Reduction::Sum, {1})), kept.count(),
      static_cast<double>(steps.most()));
  const Expr best_scores =
      select(is_reached, reshape(gather_last(scores, best), labels.shape()), 0);
  const auto [indices, shape] = decoded_layout(node.scope(), rows, steps);
  return {indices, gather(flattened(labels), kept), shape,
          -reduce(best_scores, Reduction::Sum, {1})};
}

Exprs lower_beam_search(NodeContext& node) {
  Scope& scope = node.scope();
  const Expr scores = scores_by_row(node);
  const Dim steps = scores.shape()[1];
  const BeamSearch op{.width = node.integer("beam_width"),
                      .paths = node.integer("top_paths"),
                      .merges_repeated = node.flag("merge_repeated", true)};
  check_unrolled(op.paths);
  const Exprs found = add_op(op, {scores, sequence_lengths(node, scores)});
  if (!found[1].is_constant())
    scope.sizes().give_range(found[1], {0, static_cast<double>(steps.most())});
  const Partition padded = even_partition(scope, scores.shape()[0], steps);

  Exprs results(3 * op.paths);
  for (Int path = 0; path < op.paths; ++path) {
    const Partition rows = measured_partition(scope, flattened(channel(found[1], path)),
                                              {.in_a_row = static_cast<double>(steps.most())});
    const Expr labels = flattened(slice_along(found[0], 1, path, 1));
    std::tie(results[path], results[2 * op.paths + path]) = decoded_layout(scope, rows, steps);
    results[op.paths + path] = refitted_rows(labels, padded, rows, filled(labels, {}, 0));
  }
  results.push_back(found[2]);
  return results;
}

}  // namespace

OpFamily ctc_ops() {
  std::vector<OpRow> rows = {
      {{"CTCGreedyDecoder"},
       lower_greedy_decoder,
       {.outputs = "decoded_indices decoded_values decoded_shape log_probability"}},
      {{"CTCBeamSearchDecoder"},
       lower_beam_search,
       {.outputs = "decoded_indices:top_paths decoded_values:top_paths decoded_shape:top_paths "
                   "log_probability"}},
  };
  return {.title = "CTC", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
