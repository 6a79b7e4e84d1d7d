// Ops that combine a sparse tensor's entries along dimensions: reductions, softmax and products.

#include <algorithm>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/keys.hpp"
#include "compiler/build/layers/segments.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/frontends/tensorflow/lowering/sparse/sparse_tensor.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// Long sums of narrow floats would stall.
Expr for_summing(Expr x) {
  return is_float(x.dtype()) && size_of(x.dtype()) < 4 ? cast(x, DType::F32) : x;
}

struct SparseReduction {
  SparseTensor x;
  bool keeps_dims;
  Expr terms;
  /// The dimensions that it does not reduce.
  Ints kept;

  explicit SparseReduction(NodeContext& node)
      : x(sparse_input(node, 0)),
        keeps_dims(node.flag("keep_dims")),
        terms(for_summing(x.values)),
        kept(iota(x.rank())) {
    for (const Int axis : node.known_ints(3)) std::erase(kept, dimension_of(axis, x.rank()));
  }

  /// The partition whose rows it reduces, if that is known.
  std::optional<Partition> rows() const {
    if (!x.matrix || kept != Ints{0} || !can_update_rows(terms.dtype())) return std::nullopt;
    return x.matrix->partition;
  }

  /// For each of the result's dimensions: its `own`, or `other` if it is a reduced one.
  template <class List>
  List for_result(const List& own, const List::value_type& other) const {
    if (!keeps_dims) return own;
    List all(x.rank(), other);
    for (std::size_t i = 0; i < kept.size(); ++i) all[kept[i]] = own[i];
    return all;
  }

  Exprs of_kept(const Exprs& of_all) const {
    Exprs some;
    for (const Int dim : kept) some.push_back(of_all[dim]);
    return some;
  }
};

/// Where there is no entry, even a maximum is 0.
Exprs lower_reduce_to_dense(NodeContext& node, Update update) {
  const SparseReduction op(node);
  const Dims shape = dense_shape_of(node.scope(), op.of_kept(op.x.shape));
  Expr totals;
  Expr counts;
  if (const std::optional<Partition> rows = op.rows()) {
    totals = reduced_rows(op.terms, *rows, update, start_of(op.terms, update));
    counts = rows->lengths;
  } else {
    const Expr places =
        dense_places(node.graph(), op.of_kept(op.x.coordinates()), shape, op.x.entries());
    totals = combine_segments(op.terms, places, product(shape), update);
    counts =
        combine_segments(filled(places, places.shape(), 1), places, product(shape), Update::Add);
  }
  if (update == Update::Max) totals = select(equal(counts, 0), 0, totals);
  return {reshape(cast(totals, op.x.values.dtype()), op.for_result(shape, 1))};
}

Exprs lower_reduce_to_sparse(NodeContext& node, Update update) {
  Scope& scope = node.scope();
  Graph& graph = node.graph();
  const SparseReduction op(node);
  const DType dtype = op.x.values.dtype();
  const Expr shape =
      shape_vector(graph, op.for_result(op.of_kept(op.x.shape), size_scalar(graph, 1)));
  if (const std::optional<Partition> rows = op.rows(); rows && op.keeps_dims) {
    const Partition filled_ones = measured_partition(scope, minimum(rows->lengths, 1), {1});
    const Expr totals = reduced_rows(op.terms, *rows, update, start_of(op.terms, update));
    return {sparse_indices(scope, {.partition = filled_ones, .width = 1}),
            repeated_in_rows(cast(totals, dtype), filled_ones), shape};
  }
  const Exprs keys = op.of_kept(op.x.coordinates());
  const KeyGroups groups = grouped_by(scope, keys, op.x.entries());
  const Exprs coordinates =
      op.for_result(each_gathered(keys, groups.firsts), filled(groups.firsts, {groups.count()}, 0));
  const Expr totals =
      combine_segments(gather(op.terms, groups.order), groups.ids, groups.count(), update);
  return {index_matrix(graph, coordinates, groups.count()), cast(totals, dtype), shape};
}

/// `combined(values, update)` gives each entry the combination of its row.
template <class Combine>
Expr softmax_of_entries(Expr values, const Combine& combined) {
  const Expr x = for_summing(values);
  const Expr powers = apply(Function::Exp, {x - combined(x, Update::Max)});
  return cast(powers / combined(powers, Update::Add), values.dtype());
}

/// As in TensorFlow, the results are in the order of the sorted indices.
Exprs lower_sparse_softmax(NodeContext& node) {
  const SparseTensor x = sparse_input(node, 0);
  require(x.rank() >= 2, "its input must have rank 2 or more");
  if (x.matrix && x.has_ordered_rows()) {
    const Partition& rows = x.matrix->partition;
    return {softmax_of_entries(x.values, [&](Expr terms, Update update) {
      return repeated_in_rows(reduced_rows(terms, rows, update, start_of(terms, update)), rows);
    })};
  }
  Exprs keys = x.coordinates();
  const Expr order = ascending_order(node.graph(), keys, x.entries());
  keys.pop_back();
  const Expr rows =
      running_count(starts_run(node.graph(), each_gathered(keys, order), x.entries())) - 1;
  return {softmax_of_entries(gather(x.values, order), [&](Expr terms, Update update) {
    return gather(combine_segments(terms, rows, x.entries(), update), rows);
  })};
}

/// Each entry adds a multiple of one of the dense matrix's rows to one of the result's.
Exprs lower_sparse_product(NodeContext& node) {
  const SparseTensor a = sparse_input(node, 0);
  require(a.rank() == 2 && node.input(3).rank() == 2, "its operands must be matrices");
  const bool is_adjoint = node.flag("adjoint_a");
  const Int outer = is_adjoint ? 1 : 0;
  const Expr b = node.flag("adjoint_b") ? conjugate(swapped(node.input(3), 0, 1)) : node.input(3);
  check_same_extents({a.shape[1 - outer]}, {size_scalar(node.graph(), b.shape()[0])},
                     "its operands' inner dimensions differ");
  const Expr factors = reshape(is_adjoint ? conjugate(a.values) : a.values, {a.entries(), 1});
  const Expr terms = compute(
      Function::Mul, {for_summing(gather(b, a.coordinate(1 - outer))), for_summing(factors)});
  if (a.matrix && !is_adjoint && can_update_rows(terms.dtype())) {
    return {cast(reduced_rows(terms, a.matrix->partition, Update::Add, filled(terms, {}, 0)),
                 b.dtype())};
  }
  const Dims shape = joined(dense_shape_of(node.scope(), {a.shape[outer]}), {b.shape()[1]});
  return {
      cast(scatter(filled(terms, shape, 0), 1, a.coordinate(outer), terms, {.update = Update::Add}),
           b.dtype())};
}

}  // namespace

OpFamily sparse_reduction_ops() {
  constexpr OpFacts kSparseResult{.outputs = "output_indices output_values output_shape"};
  std::vector<OpRow> rows = {
      {{"SparseReduceSum"}, with(lower_reduce_to_dense, Update::Add)},
      {{"SparseReduceMax"}, with(lower_reduce_to_dense, Update::Max)},
      {{"SparseReduceSumSparse"}, with(lower_reduce_to_sparse, Update::Add), kSparseResult},
      {{"SparseReduceMaxSparse"}, with(lower_reduce_to_sparse, Update::Max), kSparseResult},
      {{"SparseSoftmax"}, lower_sparse_softmax},
      {{"SparseTensorDenseMatMul"}, lower_sparse_product, {.ignored = "Tindices"}},
  };
  return {.title = "Sparse reductions and products", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
