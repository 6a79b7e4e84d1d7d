// Elementwise arithmetic of a sparse tensor with another, or with a dense one.

#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/keys.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/lowering/sparse/sparse_tensor.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// The entries that either of two sparse tensors has.
struct EntryUnion {
  Expr indices;
  /// Each tensor's values, with 0 where it has no entry.
  Expr left;
  Expr right;
  Expr is_in_both;
};

EntryUnion union_of_inputs(NodeContext& node) {
  const SparseTensor a = sparse_input(node, 0);
  const SparseTensor b = sparse_input(node, 3);
  check_same_extents(a.shape, b.shape, "its operands differ in shape");
  if (a.indices == b.indices)
    return {a.indices, a.values, b.values, size_scalar(node.graph(), 1, DType::Bool)};
  // TensorFlow takes the order for granted, and gives nonsense without it.
  for (const SparseTensor& x : {a, b}) {
    if (x.has_ordered_rows()) continue;
    check_ascending(x.coordinates(), Ties::kRefused,
                    "its indices are repeated or out of order; use tf.sparse.reorder before it");
  }

  const SparseTensor all{concat({a.indices, b.indices}, 0), concat({a.values, b.values}, 0),
                         a.shape};
  const KeyGroups groups = grouped_by(node.scope(), all.coordinates(), all.entries());
  const Expr is_left = less(groups.order, a.entries());
  const auto placed_from = [&](Expr is_taken, Expr values) {
    return scatter(filled(values, {groups.count()}, 0), 1, select(is_taken, groups.ids, -1), values,
                   {.update = Update::Replace, .skips_negative = true});
  };
  const Expr values = gather(all.values, groups.order);
  const Expr is_right = negated(is_left);
  return {gather(all.indices, groups.firsts), placed_from(is_left, values),
          placed_from(is_right, values),
          both(placed_from(is_left, is_left), placed_from(is_right, is_right))};
}

/// It drops a sum whose size is below its threshold.
Exprs lower_sparse_add(NodeContext& node) {
  const EntryUnion entries = union_of_inputs(node);
  const Expr sums = compute(Function::Add, {entries.left, entries.right});
  const Expr sizes = is_complex(sums) ? modulus(ComplexParts::of(sums))
                                      : apply(Function::Abs, {cast(sums, DType::F64)});
  const Expr is_large = less_equal(cast(node.input(6), sizes.dtype()), sizes);
  const Expr kept = positions_of(node.scope(), either(is_large, negated(entries.is_in_both)));
  return {gather_entries(node.scope(), entries.indices, kept), gather(sums, kept), node.indices(2)};
}

Exprs lower_sparse_extreme(NodeContext& node, Function function) {
  const EntryUnion entries = union_of_inputs(node);
  return {entries.indices, binary(function, entries.left, entries.right)};
}

Exprs lower_add_to_dense(NodeContext& node) {
  const SparseTensor x = sparse_input(node, 0);
  const Expr dense = node.input(3);
  Exprs extents;
  for (const Dim extent : dense.shape()) extents.push_back(size_scalar(node.graph(), extent));
  check_same_extents(x.shape, extents, "its operands differ in shape");
  if (x.matrix && x.matrix->partition.rows() == dense.shape()[0] &&
      can_update_rows(dense.dtype())) {
    check_indices(x);
    return {dense +
            dense_rows(x.values, *x.matrix, dense.shape()[1], filled(dense, {}, 0), Update::Add)};
  }
  const Expr places = dense_places(node.graph(), x.coordinates(), dense.shape(), x.entries());
  return {scatter(dense, dense.rank(), places, x.values, {.update = Update::Add})};
}

/// The element that each entry meets when `dense` is broadcast to the sparse tensor's shape.
Expr elements_at_entries(Scope& scope, const SparseTensor& x, Expr dense) {
  const auto coordinate_in = [&](Int dim) {
    const Dim extent = dense.shape()[dim];
    return may_equal(extent, 1) ? minimum(x.coordinate(dim), extent - 1) : x.coordinate(dim);
  };
  if (dense.count().is(1)) return reshape(dense, {});
  if (x.matrix && x.matrix->partition.rows() == dense.shape()[0]) {
    const Partition& rows = x.matrix->partition;
    if (dense.shape()[1].is(1)) return repeated_in_rows(flattened(dense), rows);
    return gathered_in_rows(flattened(dense), even_partition(scope, rows.rows(), dense.shape()[1]),
                            coordinate_in(1), rows);
  }
  Expr places = filled(x.indices, {x.entries()}, 0);
  for (const auto [dim, extent] : std::views::enumerate(dense.shape())) {
    if (!extent.is(1)) places = places * extent + coordinate_in(dim);
  }
  return gather(flattened(dense), places);
}

Exprs lower_with_dense(NodeContext& node, Function function) {
  const SparseTensor x = sparse_input(node, 0);
  const Expr dense = with_rank(node.input(3), x.rank());
  for (const auto [own, extent] : std::views::zip(dense.shape(), x.shape)) {
    if (own.is(1) || size_in(extent) == own) continue;
    check_all(either(equal(extent, own), equal(size_scalar(node.graph(), own), 1)),
              "its dense operand does not broadcast to its sparse one's shape");
  }
  check_indices(x);
  return {compute(function, {x.values, elements_at_entries(node.scope(), x, dense)})};
}

}  // namespace

OpFamily sparse_arithmetic_ops() {
  constexpr std::string_view kOrderNote = "indices in order";
  constexpr OpFacts kExtreme{.outputs = "output_indices output_values", .note = kOrderNote};
  std::vector<OpRow> rows = {
      {{"SparseAdd"},
       lower_sparse_add,
       {.outputs = "sum_indices sum_values sum_shape", .ignored = "Treal", .note = kOrderNote}},
      {{"SparseSparseMaximum"}, with(lower_sparse_extreme, Function::Maximum), kExtreme},
      {{"SparseSparseMinimum"}, with(lower_sparse_extreme, Function::Minimum), kExtreme},
      {{"SparseTensorDenseAdd"}, lower_add_to_dense, {.ignored = "Tindices"}},
      {{"SparseDenseCwiseAdd"}, with(lower_with_dense, Function::Add)},
      {{"SparseDenseCwiseMul"}, with(lower_with_dense, Function::Mul)},
      {{"SparseDenseCwiseDiv"}, with(lower_with_dense, Function::Div)},
  };
  return {.title = "Sparse arithmetic", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
