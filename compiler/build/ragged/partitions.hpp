// Makes partitions, and the tensors by which TensorFlow spells them. The scope remembers what each
// of those means, so that recognition.hpp finds the partition again.
#pragma once

#include "compiler/build/scope/scope.hpp"

namespace tfc {

/// The most that a partition may have.
struct PartitionBounds {
  double in_a_row = kInfinity;
  double in_all = kInfinity;
};

/// Measures the sum of the int64 `lengths`, which are not negative.
Partition measured_partition(Scope& scope, Expr lengths, PartitionBounds bounds);
/// The same where the sum is known.
Partition known_partition(Scope& scope, Expr lengths, Dim total, double most_in_a_row);
Partition even_partition(Scope& scope, Dim rows, Dim length);
/// For any vector of splits. A run fails unless they rise from 0 to `total`.
Partition checked_partition(Scope& scope, Expr splits, Dim total);

/// What an op with a `capacity` has made.
struct PackedRows {
  /// Its results but the last, cut to the partition's total.
  Exprs values;
  Partition partition;
};

/// The capacity for an op of the node that is being built. The user may lower it.
Int capacity_for(Scope& scope, Dim rows, PartitionBounds bounds);
PackedRows unpacked_rows(Scope& scope, const Exprs& results, double most_in_a_row);
/// Adds an op with a `capacity`, which makes `rows` rows.
template <class Attributes>
PackedRows add_packing_op(Scope& scope, Attributes op, const Exprs& operands, Dim rows,
                          PartitionBounds bounds) {
  op.capacity = capacity_for(scope, rows, bounds);
  return unpacked_rows(scope, add_op(op, operands), bounds.in_a_row);
}

/// The most entries that any row can have.
double most_in_a_row(const Scope& scope, const Partition& partition);
/// The length of a run's longest row.
Dim widest_row(Scope& scope, const Partition& partition);

/// Rows that are filled from the left, in a matrix as wide as the widest.
inline SparseRows packed_left(Scope& scope, const Partition& partition) {
  return {.partition = partition, .width = widest_row(scope, partition)};
}

/// `dense_rows`, for a width that is known to hold all entries. The scope remembers that it does.
Expr padded_rows(Scope& scope, Expr values, const SparseRows& matrix, Dim width, Expr fill);

// These are int64.
Expr row_splits(Scope& scope, const Partition& partition);
Expr row_ids(Scope& scope, const Partition& partition);
/// The place of each entry within its row.
Expr places_in_rows(const Partition& partition);
Expr columns_of(const SparseRows& matrix);
/// [total, 2].
Expr sparse_indices(Scope& scope, const SparseRows& matrix);

}  // namespace tfc
