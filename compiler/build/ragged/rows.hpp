// Formulas that work within each row of a partition. Entries lie along the first dimension of
// `values`, and may have any shape.
#pragma once

#include <optional>

#include "compiler/build/scope/ragged_facts.hpp"

namespace tfc {

/// Each row's value, once for each of its entries.
Expr repeated_in_rows(Expr values, const Partition& partition);

/// For each row of `picks`, the entries at its `places` in that row of `partition`.
Expr gathered_in_rows(Expr values, const Partition& partition, Expr places, const Partition& picks);

/// Whether the two below take updates other than Replace in this dtype.
bool can_update_rows(DType dtype);

/// For each row, the scalar `start` with its entries applied in turn.
Expr reduced_rows(Expr values, const Partition& partition, Update update, Expr start);

/// [rows, width, ...]. Each entry is applied at its column, and dropped if that is beyond the
/// width. `fill` broadcasts to an entry.
Expr dense_rows(Expr values, const SparseRows& matrix, Dim width, Expr fill,
                Update update = Update::Replace);

/// The rows cut or padded to the lengths of `wanted`.
Expr refitted_rows(Expr values, const Partition& partition, const Partition& wanted, Expr fill);

}  // namespace tfc
