#include "compiler/build/ragged/partitions.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

double most_in_all(Dim rows, PartitionBounds bounds) {
  if (rows.most() == 0) return 0;
  return std::floor(
      std::min(bounds.in_all, static_cast<double>(rows.most()) * std::floor(bounds.in_a_row)));
}

Partition partition_up_to(Scope& scope, Expr lengths, Int most, double most_in_a_row) {
  const Expr sum = reshape(reduce(lengths, Reduction::Sum, {0}), {});
  return known_partition(scope, lengths, measured_extent(scope, sum, most), most_in_a_row);
}

}  // namespace

Partition measured_partition(Scope& scope, Expr lengths, PartitionBounds bounds) {
  return partition_up_to(scope, lengths, capacity_for(scope, lengths.count(), bounds),
                         bounds.in_a_row);
}

Partition known_partition(Scope& scope, Expr lengths, Dim total, double most_in_a_row) {
  if (!lengths.is_constant()) {
    const ValueRange own = range_of(scope, lengths);
    const double most = std::min({own.most, most_in_a_row, static_cast<double>(total.most())});
    scope.sizes().give_range(lengths, {std::clamp(own.least, 0.0, most), std::floor(most)});
  }
  return scope.ragged().of_lengths[lengths.id()] = {lengths, total};
}

Partition even_partition(Scope& scope, Dim rows, Dim length) {
  return known_partition(scope, broadcast_to(size_scalar(scope.graph(), length), {rows}),
                         rows * length, kInfinity);
}

Partition checked_partition(Scope& scope, Expr splits, Dim total) {
  if (const auto known = partition_of_splits(scope, splits); known && known->total == total)
    return *known;
  const std::string message = "its row splits must rise from 0 to the number of its values";
  expect_rank(splits, 1, "row splits");
  check_at_most(scope.graph(), 1, splits.count(), message);
  const Expr wide = cast(splits, DType::I64);
  const Dim rows = greatest_of(wide.count() - 1, 0);
  const Expr lengths = slice_along(wide, 0, 1, rows) - slice_along(wide, 0, 0, rows);
  check_all(both(equal(slice_along(wide, 0, 0, 1), 0), equal(slice_along(wide, 0, rows, 1), total)),
            message);
  check_all(is_within(lengths, 0, total), message);
  return known_partition(scope, lengths, total, kInfinity);
}

Int capacity_for(Scope& scope, Dim rows, PartitionBounds bounds) {
  return bound_for_node(scope, most_in_all(rows, bounds), "the number of its entries");
}

PackedRows unpacked_rows(Scope& scope, const Exprs& results, double most_in_a_row) {
  PackedRows packed{.partition = partition_up_to(scope, results.back(), results[0].count().fixed(),
                                                 most_in_a_row)};
  for (const Expr result : std::span(results).first(results.size() - 1))
    packed.values.push_back(slice_along(result, 0, 0, packed.partition.total));
  return packed;
}

double most_in_a_row(const Scope& scope, const Partition& partition) {
  return std::clamp(range_of(scope, partition.lengths).most, 0.0,
                    static_cast<double>(std::max<Int>(partition.total.most(), 0)));
}

Dim widest_row(Scope& scope, const Partition& partition) {
  return measured_extent(scope, greatest_in(partition.lengths, 0),
                         static_cast<Int>(most_in_a_row(scope, partition)));
}

Expr padded_rows(Scope& scope, Expr values, const SparseRows& matrix, Dim width, Expr fill) {
  const Expr dense = dense_rows(values, matrix, width, fill);
  scope.ragged().paddings[under_conversions(dense).id()] = matrix.partition;
  return dense;
}

Expr row_splits(Scope& scope, const Partition& partition) {
  const Expr ends = make(Scan{.reduction = Reduction::Sum}, {partition.lengths});
  const Expr splits = pad_along(ends, 0, 1, 0);
  scope.sizes().give_range(splits, {0, static_cast<double>(partition.total.most())});
  scope.ragged().of_splits[splits.id()] = partition;
  return splits;
}

Expr row_ids(Scope& scope, const Partition& partition) {
  const Expr ids = repeated_in_rows(counting(scope.graph(), partition.rows()), partition);
  scope.sizes().give_range(ids,
                           {0, static_cast<double>(std::max<Int>(partition.rows().most() - 1, 0))});
  scope.ragged().of_row_ids[under_conversions(ids).id()] = partition;
  return ids;
}

Expr places_in_rows(const Partition& partition) {
  return make(SegmentPlaces{.count = partition.total}, {partition.lengths});
}

Expr columns_of(const SparseRows& matrix) {
  return matrix.columns ? *matrix.columns : places_in_rows(matrix.partition);
}

Expr sparse_indices(Scope& scope, const SparseRows& matrix) {
  const Dims column = {matrix.partition.total, 1};
  const Expr indices = concat(
      {reshape(row_ids(scope, matrix.partition), column), reshape(columns_of(matrix), column)}, 1);
  scope.ragged().of_indices[indices.id()] = matrix;
  return indices;
}

}  // namespace tfc
