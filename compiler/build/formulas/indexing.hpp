// Formulas that read, write or find elements at indices which a run computes.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

inline Expr gather(Expr table, Expr indices, Int axis = 0, Int batch_dims = 0) {
  return make(Gather{.axis = axis, .batch_dims = batch_dims}, {table, indices});
}
/// Picks along the last dimension of `table`, whose other dimensions `indices` shares.
inline Expr gather_last(Expr table, Expr indices) {
  return gather(table, indices, table.rank() - 1, table.rank() - 1);
}
/// `table` with `updates` applied at `indices` of its first `dims` dimensions, taken as one.
Expr scatter(Expr table, Int dims, Expr indices, Expr updates, const Scatter& op);
/// TensorFlow's scatters take an extreme by a comparison, which an update of NaN never wins.
Expr without_nan_extremes(Expr updates, Update update);
/// The index in row-major order of each row of positions in `shape`. The last dimension stays.
Expr ravelled(Expr positions, const Dims& shape);
/// The position in each dimension of `shape` for each of the vector `indices`, as its rows.
Expr unravelled(Expr indices, const Dims& shape);
/// Binary search of each row of `sorted` for that row of `values`: how many entries are less, or
/// with `passes_equal` not greater.
Expr search(Expr sorted, Expr values, bool passes_equal);

}  // namespace tfc
