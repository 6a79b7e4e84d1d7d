// Short formulas of core ops that several families of lowerings use.

#pragma once

#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

/// Fails if a table of `entries` numbers is too large to be built at compile time.
void check_table_size(Int entries);
/// Fails if a lowering would have to repeat its ops too many times.
void check_unrolled(Int times);
void expect_rank(Expr x, Int rank, std::string_view what);
/// Refuses the node if any of these sizes varies.
void expect_fixed(const Ints& sizes, std::string_view what);

/// Input `index`, which must hold integers, as int64.
Expr indices_at(NodeContext& node, Int index);

/// A vector of numbers or sizes.
Expr integers(Graph& graph, const Ints& values, DType dtype = DType::I64);
/// 0, 1, ..., count - 1 as int64, followed by `trailing` dimensions of extent 1.
Expr counting(Graph& graph, Int count, Int trailing = 0);
/// Whether the elements of `x` are known to be 0, 1, 2 and so on.
bool is_counting(Expr x);
/// A scalar with these bits, of which a double could not hold all.
inline Expr word(Graph& graph, std::uint64_t bits) {
  return constant(graph, {DType::U64, {}}, Ints{static_cast<Int>(bits)});
}
/// A tensor of the dtype of `model`.
Expr filled(Expr model, const Shape& shape, double value);
/// The least or the greatest finite value of the dtype of `model`.
Expr finite_limit(Expr model, bool is_greatest);
/// The same, but infinite for floats.
Expr outer_limit(Expr model, bool is_greatest);
/// TensorFlow's scatters take an extreme by a comparison, which an update of NaN never wins.
Expr without_nan_extremes(Expr updates, Update update);

/// Dimensions `begin` to `end` of the shape of `x`. Both may count from the end.
Shape dims_of(Expr x, Int begin, Int end = kMaxRank);
Shape joined(Shape first, const Shape& second);
/// The product of the extents that are not 0.
Size nonzero_product(Shape shape);
/// `shape`, with a -1 replaced by the extent that makes it hold the elements of `source`.
Shape completed(Shape shape, const Shape& source);
/// The tensors, which must have one shape in every run, with that as their type.
Exprs of_one_shape(Exprs tensors, const std::string& message);
inline Expr flattened(Expr x) { return reshape(x, {x.count()}); }
Expr without_dims(Expr x, const Ints& dims);
/// It is its own inverse.
Expr swapped(Expr x, Int first, Int second);
Expr reversed(Expr x, const Ints& dims);
Expr pad_along(Expr x, Int axis, Int before, Int after, double fill = 0);
/// Cut off, or padded with zeros, at the end of each dimension.
Expr fitted(Expr x, const Shape& shape);
Expr fitted(Expr x, Int axis, Int extent);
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
/// The positions of the true ones among the flattened `flags`, as int64.
Expr positions_of(Scope& scope, Expr flags);
/// The index in row-major order of each row of positions in `shape`. The last dimension stays.
Expr ravelled(Expr positions, const Shape& shape);
/// The position in each dimension of `shape` for each of the vector `indices`, as its rows.
Expr unravelled(Expr indices, const Shape& shape);
/// Binary search of each row of `sorted` for that row of `values`: how many entries are less, or
/// with `passes_equal` not greater.
Expr search(Expr sorted, Expr values, bool passes_equal);
/// Each element moved `distance` places on in the last dimension.
Expr delayed(Expr x, Int distance, double fill);
/// The greatest of all the integers in `x` and `least`, as a scalar.
inline Expr greatest_in(Expr x, Int least) {
  return maximum(reshape(reduce(x, Reduction::Max, iota(x.rank())), {}), least);
}

/// The running count of the true ones along the last dimension, as int64.
inline Expr running_count(Expr flags) {
  return make(Scan{.reduction = Reduction::Sum}, {cast(flags, DType::I64)});
}

/// Fails the run unless all of `conditions` hold.
void check_all(Expr conditions, std::string message);

}  // namespace tfc::tf
