// Finds the partition behind a tensor of indices, through what TensorFlow's Python does to those.
// Where it finds none, a lowering takes its general way, which gives the same result.
#pragma once

#include "compiler/build/scope/scope.hpp"

namespace tfc {

/// `x` before the reshapes and the casts between int32 and int64, which keep any index.
Expr under_conversions(Expr x);
/// The vector of which `x` is all but one element, from `start` on.
std::optional<Expr> vector_around(Expr x, Int start);

std::optional<Partition> partition_of_lengths(Scope& scope, Expr lengths);
std::optional<Partition> partition_of_splits(Scope& scope, Expr splits);
std::optional<Partition> partition_of_row_ids(Scope& scope, Expr ids);
std::optional<SparseRows> sparse_rows_of(Scope& scope, Expr indices);
/// The same, if the indices are known to be in order and to lie within `shape`.
std::optional<SparseRows> rows_within(Scope& scope, Expr indices, const Dims& shape);

/// `gather(table, indices)`, which keeps track of the partitions that it selects from.
Expr gather_entries(Scope& scope, Expr table, Expr indices);

}  // namespace tfc
