// Short formulas of core ops that several families of lowerings use.

#pragma once

#include "compiler/import/node_context.hpp"

namespace tfc::tf {

/// Fails if a table of `entries` numbers is too large to be built at compile time.
void check_table_size(Int entries);
/// Fails if a lowering would have to repeat its ops too many times.
void check_unrolled(Int times);
void expect_rank(Expr x, Int rank, std::string_view what);

Expr integers(Graph& graph, const Ints& values, DType dtype = DType::I64);
/// 0, 1, ..., count - 1 as int64, followed by `trailing` dimensions of extent 1.
Expr counting(Graph& graph, Int count, Int trailing = 0);
/// A tensor of the dtype of `model`.
Expr filled(Expr model, const Shape& shape, double value);
/// The least or the greatest finite value of the dtype of `model`.
Expr finite_limit(Expr model, bool is_greatest);

/// Dimensions `begin` to `end` of the shape of `x`. Both may count from the end.
Shape dims_of(Expr x, Int begin, Int end = kMaxRank);
Shape joined(Shape first, const Shape& second);
inline Expr flattened(Expr x) { return reshape(x, {x.count()}); }
Expr without_dims(Expr x, const Ints& dims);
/// It is its own inverse.
Expr swapped(Expr x, Int first, Int second);
Expr reversed(Expr x, const Ints& dims);
Expr pad_along(Expr x, Int axis, Int before, Int after, double fill = 0);
/// Element `index` of the last dimension, which stays with extent 1.
inline Expr channel(Expr x, Int index) { return slice_along(x, x.rank() - 1, index, 1); }
inline Expr gather(Expr table, Expr indices, Int axis = 0, Int batch_dims = 0) {
  return make(Gather{.axis = axis, .batch_dims = batch_dims}, {table, indices});
}
/// Picks along the last dimension of `table`, whose other dimensions `indices` shares.
inline Expr gather_last(Expr table, Expr indices) {
  return gather(table, indices, table.rank() - 1, table.rank() - 1);
}
/// `table` with `updates` applied at `indices` of its first `dims` dimensions, taken as one.
Expr scatter(Expr table, Int dims, Expr indices, Expr updates, const Scatter& op);

inline Expr either(Expr a, Expr b) { return binary(Function::Or, a, b); }
inline Expr negated(Expr x) { return apply(Function::Not, {x}); }
inline Expr clamped(Expr x, const Operand& low, const Operand& high) {
  return minimum(maximum(x, low), high);
}
/// Whether low <= x <= high.
inline Expr is_within(Expr x, const Operand& low, const Operand& high) {
  return both(less_equal(low, x), less_equal(x, high));
}
/// Fails the run unless all of `conditions` hold.
void check_all(Expr conditions, std::string message);

}  // namespace tfc::tf
