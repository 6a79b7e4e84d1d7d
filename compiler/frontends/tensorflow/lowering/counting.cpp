// Ops that count how often each value occurs, in all or in each row.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/segments.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/lowering/sparse/sparse_tensor.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class Bins : std::uint8_t { kForAll, kForEachRow };

/// The weight of each value, which is 1 if `given` is empty.
Expr weights_for(Expr values, Expr given) {
  const Dim count = given.count();
  if (count.is(0)) return filled(given, values.shape(), 1);
  check_equal(given.graph(), least_of(count, distance(count, values.count())), 0,
              "its weights do not fit its values");
  const Expr weights = reshape(fitted(flattened(given), {values.count()}), values.shape());
  return count.least() > 0 ? weights
                           : select(equal(size_scalar(given.graph(), count), 0), 1, weights);
}

Exprs lower_bincount(NodeContext& node, Bins kind) {
  const Expr values = node.indices(0);
  const Dim size = node.size(1);
  const bool is_binary = node.flag("binary_output");
  if (const auto partition =
          values.rank() == 1 ? partition_of_row_ids(node.scope(), values) : std::nullopt;
      partition && partition->rows() == size && !is_binary && node.input(2).is_empty())
    return {cast(partition->lengths, node.input(2).dtype())};
  const Expr weights =
      is_binary ? filled(node.input(2), values.shape(), 1) : weights_for(values, node.input(2));
  const bool has_rows = kind == Bins::kForEachRow && values.rank() == 2;
  const Expr zeros =
      filled(node.input(2), has_rows ? Dims{values.shape()[0], size} : Dims{size}, 0);
  check_all(less_equal(0, values), "a value is negative");
  if (has_rows && values.shape()[0].varies() && can_update_rows(zeros.dtype())) {
    // Counting within each row keeps the rows of a batch apart.
    const SparseRows bins{even_partition(node.scope(), values.shape()[0], values.shape()[1]),
                          flattened(values)};
    return {dense_rows(flattened(weights), bins, size, filled(zeros, {}, 0),
                       is_binary ? Update::Replace : Update::Add)};
  }
  const Expr bins =
      has_rows ? values + counting(node.graph(), values.shape()[0], 1) * size : values;
  return {scatter(zeros, zeros.rank(), select(less(values, size), bins, -1), weights,
                  {.update = is_binary ? Update::Replace : Update::Add, .skips_negative = true})};
}

/// What each of `values` does to its bin.
struct Votes {
  Expr weights;
  Update update;

  Votes(NodeContext& node, Expr values, Expr given)
      : update(node.flag("binary_output") ? Update::Replace : Update::Add) {
    weights = update == Update::Add ? weights_for(values, given) : filled(given, values.shape(), 1);
  }
};

Exprs lower_ragged_bincount(NodeContext& node) {
  const Expr values = flattened(node.indices(1));
  const Partition rows = checked_partition(node.scope(), node.indices(0), values.count());
  const auto [weights, update] = Votes(node, values, node.input(3));
  return {dense_rows(weights, {rows, values}, node.size(2), filled(weights, {}, 0), update)};
}

/// In a matrix, a negative value has no bin.
Exprs lower_sparse_bincount(NodeContext& node) {
  const SparseTensor x = sparse_input(node, 0);
  require(x.rank() > 0, "its shape is that of a scalar");
  check_indices(x);
  const Expr values = cast(x.values, DType::I64);
  const Dim size = node.size(3);
  const auto [weights, update] = Votes(node, values, node.input(4));
  if (x.rank() == 1) check_all(less_equal(0, values), "a value is negative");
  const Expr has_bin = both(less_equal(0, values), less(values, size));
  if (x.matrix) {
    return {dense_rows(weights, {x.matrix->partition, select(has_bin, values, size)}, size,
                       filled(weights, {}, 0), update)};
  }
  const Dims shape =
      joined(x.rank() > 1 ? dense_shape_of(node.scope(), {x.shape[0]}) : Dims(), {size});
  const Expr bins = x.rank() > 1 ? x.coordinate(0) * size + values : values;
  return {scatter(filled(weights, shape, 0), std::ssize(shape), select(has_bin, bins, -1), weights,
                  {.update = update, .skips_negative = true})};
}

/// The counts that are not zero, as a sparse matrix of `rows`, or else a vector. Sorting makes the
/// work independent of the number of bins.
Exprs sparse_counts(NodeContext& node, Expr values, Expr given_weights, Expr row_of_each,
                    std::optional<Expr> rows) {
  constexpr Int kMostBins = Int{1} << 32;
  Graph& graph = node.graph();
  const Expr weights = flattened(weights_for(values, given_weights));
  values = flattened(values);
  check_all(less_equal(0, values), "a value is negative");
  const Int least = node.integer("minlength", -1);
  const Int most = node.integer("maxlength", -1);
  const Expr bins =
      most >= 0 ? size_scalar(graph, most) : maximum(greatest_in(values, 0) + 1, least);
  check_all(is_within(bins, 0, kMostBins), "it has over 2^32 bins");
  const Expr kept = positions_of(node.scope(), less(values, bins));
  const Expr pitch = maximum(bins, 1);
  const Expr places = gather(row_of_each * pitch + values, kept);
  const Expr order = make(Sort{.count = places.count()}, {-places});
  const Exprs distinct = node.call("Unique", {gather(places, order)});
  const Dim count = distinct[0].count();
  const Expr counts = node.flag("binary_output")
                          ? filled(weights, {count}, 1)
                          : combine_segments(gather(weights, gather(kept, order)),
                                             cast(distinct[1], DType::I64), count, Update::Add);
  const Expr column = reshape(distinct[0], {count, 1});
  if (!rows) return {column, counts, reshape(bins, {1})};
  return {concat({column / pitch, binary(Function::FloorMod, column, pitch)}, 1), counts,
          concat({reshape(*rows, {1}), reshape(bins, {1})}, 0)};
}

Exprs sparse_counts_in_rows(NodeContext& node, Expr values, Expr weights, const Partition& rows) {
  return sparse_counts(node, values, weights, row_ids(node.scope(), rows),
                       size_scalar(node.graph(), rows.rows()));
}

Exprs lower_dense_count(NodeContext& node) {
  const Expr values = node.indices(0);
  if (values.rank() == 1)
    return sparse_counts(node, values, node.input(1), size_scalar(node.graph(), 0), std::nullopt);
  expect_rank(values, 2, "values");
  return sparse_counts_in_rows(node, values, node.input(1),
                               even_partition(node.scope(), values.shape()[0], values.shape()[1]));
}

Exprs lower_ragged_count(NodeContext& node) {
  const Expr values = flattened(node.indices(1));
  return sparse_counts_in_rows(node, values, node.input(2),
                               checked_partition(node.scope(), node.indices(0), values.count()));
}

Exprs lower_sparse_count(NodeContext& node) {
  const SparseTensor x = sparse_input(node, 0);
  require(x.rank() > 0, "its shape is that of a scalar");
  check_indices(x);
  if (x.rank() == 1) {
    return sparse_counts(node, node.indices(1), node.input(3), size_scalar(node.graph(), 0),
                         std::nullopt);
  }
  return sparse_counts(node, node.indices(1), node.input(3), flattened(channel(node.indices(0), 0)),
                       channel(node.indices(2), 0));
}

}  // namespace

OpFamily counting_ops() {
  constexpr OpFacts kSparseFacts{.outputs = "output_indices output_values output_dense_shape",
                                 .ignored = "output_type"};
  std::vector<OpRow> rows = {
      {{"Bincount"}, with(lower_bincount, Bins::kForAll)},
      {{"DenseBincount"}, with(lower_bincount, Bins::kForEachRow), {.ignored = "Tidx"}},
      {{"RaggedBincount"}, lower_ragged_bincount, {.ignored = "Tidx"}},
      {{"SparseBincount"}, lower_sparse_bincount, {.ignored = "Tidx"}},
      {{"DenseCountSparseOutput"}, lower_dense_count, kSparseFacts},
      {{"RaggedCountSparseOutput"}, lower_ragged_count, kSparseFacts},
      {{"SparseCountSparseOutput"}, lower_sparse_count, kSparseFacts},
  };
  return {.title = "Counting", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
