// Ops that read or write at indices which are known only at run time.

#include <algorithm>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/frontends/tensorflow/lowering/scatter_update.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_gather(NodeContext& node, Version version) {
  Gather op{.batch_dims = node.integer("batch_dims", 0)};
  if (op.batch_dims < 0) op.batch_dims += node.input(1).rank();
  if (version == kV2) op.axis = dimension_of(node.known_int(2), node.input(0).rank());
  if (op.axis == 0 && op.batch_dims == 0)
    return {gather_entries(node.scope(), node.input(0), node.input(1))};
  return {make(op, {node.input(0), node.input(1)})};
}

/// Tuples that index the leading dimensions of a tensor, as numbers of its rows.
struct Tuples {
  Int dims;
  /// Whether a tuple that is out of range has the number -1. Otherwise it fails the run.
  bool skips;
  Expr rows;

  static Int length_of(Expr tuples) {
    expect_fixed(dims_of(tuples, -1), "the length of its indices");
    return tuples.rank() > 0 ? tuples.shape().back().fixed() : -1;
  }

  Tuples(NodeContext& node, Expr tuples, const Dims& shape)
      : dims(length_of(tuples)),
        skips(node.choice("bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}) == "IGNORE") {
    require(0 <= dims && dims <= std::ssize(shape), "its indices do not fit a tensor of rank {}",
            shape.size());
    const Dims extents(shape.begin(), shape.begin() + dims);
    const Ints last = {tuples.rank() - 1};
    rows = ravelled(tuples, extents);
    // Gather and Scatter check a single index themselves, and report its value.
    if (skips || dims > 1) {
      const Expr fits = is_within(tuples, 0, integers(node.graph(), extents) - 1);
      if (skips) {
        rows = select(reduce(fits, Reduction::Min, last), rows, -1);
      } else {
        check_all(fits, "an index is outside the shape " + to_string(extents));
      }
    }
    rows = without_dims(rows, last);
  }
};

Exprs lower_gather_nd(NodeContext& node) {
  const Expr x = node.input(0);
  const auto& selections = node.scope().ragged().selections;
  if (const auto known = selections.find(node.input(1).id());
      known != selections.end() && dims_of(x, 0, 2) == known->second.flags.shape()) {
    node.ignore({"bad_indices_policy"});
    const Expr entries = reshape(x, joined({known->second.flags.count()}, dims_of(x, 2)));
    return {gather(entries, known->second.positions)};
  }
  const Tuples at(node, node.indices(1), x.shape());
  const Expr table = reshape(x, joined({product(dims_of(x, 0, at.dims))}, dims_of(x, at.dims)));
  return {at.skips ? gather(pad_along(table, 0, 1, 0), at.rows + 1) : gather(table, at.rows)};
}

/// On bool, a sum is "any".
Update summing(Expr x) { return x.dtype() == DType::Bool ? Update::Max : Update::Add; }

Expr scatter_nd(NodeContext& node, Expr table, Expr tuples, Expr updates, Update update) {
  // A vector is a list of single indices.
  const Tuples at(node, tuples.rank() == 1 ? reshape(tuples, {tuples.count(), 1}) : tuples,
                  table.shape());
  if (!updates.count().is(0) || !tuples.count().is(0)) {
    updates = conformed(
        updates, joined(at.rows.shape(), dims_of(table, at.dims)),
        text("updates of shape {} do not fit indices of shape {} into {}",
             to_string(updates.shape()), to_string(tuples.shape()), to_string(table.shape())));
  }
  return scatter(table, at.dims, at.rows, updates, {.update = update, .skips_negative = at.skips});
}

Exprs lower_scatter_nd(NodeContext& node) {
  const Expr updates = node.input(1);
  return {scatter_nd(node, filled(updates, node.sizes(2), 0), node.indices(0), updates,
                     summing(updates))};
}

Exprs lower_tensor_scatter(NodeContext& node, ScatterUpdate update) {
  const auto updates = [&] {
    return update.negates ? compute(Function::Neg, {node.input(2)}) : node.input(2);
  };
  return {scatter_nd(node, node.input(0), node.indices(1),
                     without_nan_extremes(updates(), update.kind),
                     update.kind == Update::Add ? summing(node.input(0)) : update.kind)};
}

Exprs lower_sparse_to_dense(NodeContext& node) {
  const Dims shape = node.sizes(1);
  check_type({node.input(2).dtype(), shape});
  const Expr given = node.indices(0);
  if (const auto matrix = rows_within(node.scope(), given, shape)) {
    node.ignore({"validate_indices"});
    return {padded_rows(node.scope(), broadcast_to(node.input(2), {matrix->partition.total}),
                        *matrix, shape[1], node.input(3))};
  }
  const Tuples at(node, given.rank() < 2 ? reshape(given, {given.count(), 1}) : given, shape);
  require(at.dims == std::ssize(shape) && at.rows.rank() == 1, "its indices do not fit its shape");
  if (const Dim pairs = greatest_of(at.rows.count() - 1, 0);
      node.flag("validate_indices", true) && !pairs.is(0)) {
    check_all(less(slice_along(at.rows, 0, 0, pairs), slice_along(at.rows, 0, 1, pairs)),
              "its indices are repeated or out of order");
  }
  return {scatter(broadcast_to(node.input(3), shape), at.dims, at.rows,
                  broadcast_to(node.input(2), at.rows.shape()), {.update = Update::Replace})};
}

Exprs lower_invert_permutation(NodeContext& node) {
  const Expr order = node.input(0);
  expect_rank(order, 1, "input");
  const Expr inverse = scatter(filled(order, order.shape(), -1), 1, order,
                               cast(counting(node.graph(), order.count()), order.dtype()),
                               {.update = Update::Replace});
  check_all(less_equal(0, inverse), "its input is not a permutation");
  return {inverse};
}

Exprs lower_reverse_sequence(NodeContext& node) {
  const Expr x = node.input(0);
  const Int batch = dimension_of(node.integer("batch_dim", 0), x.rank());
  const Int time = dimension_of(node.integer("seq_dim"), x.rank());
  require(batch != time && node.input(1).rank() == 1 &&
              may_equal(node.input(1).count(), x.shape()[batch]),
          "it needs a length for each item of the batch");
  Ints order = iota(x.rank());
  std::erase_if(order, [&](Int dim) { return dim == batch || dim == time; });
  order.insert(order.begin(), {batch, time});
  const Expr lengths = reshape(node.indices(1), {x.shape()[batch], 1});
  check_all(is_within(lengths, 0, x.shape()[time]),
            text("a length is not in [0, {}]", to_string(x.shape()[time])));
  const Expr steps = counting(node.graph(), x.shape()[time]);
  const Expr sources = select(less(steps, lengths), lengths - 1 - steps, steps);
  return {transpose(gather(transpose(x, order), sources, 1, 1), inverse_permutation(order))};
}

Exprs lower_unravel_index(NodeContext& node) {
  const Expr indices = node.input(0);
  const Dims shape = node.sizes(1);
  check_type({indices.dtype(), shape});
  const Dim count = product(shape);
  require(indices.rank() <= 1 && !count.is(0),
          "it needs a list of indices into a shape that is not empty");
  const Expr wide = node.indices(0);
  check_all(is_within(wide, 0, count - 1), "an index is outside the shape " + to_string(shape));
  const Expr rows = swapped(unravelled(wide, shape), 0, 1);
  return {cast(reshape(rows, joined({std::ssize(shape)}, indices.shape())), indices.dtype())};
}

}  // namespace

OpFamily indexing_ops() {
  std::vector<OpRow> rows = {
      {{"Gather"},
       with(lower_gather, kV1),
       {.ignored = "Tindices Tparams validate_indices", .input_dtypes = "Tparams Tindices"}},
      {{"GatherV2"},
       with(lower_gather, kV2),
       {.ignored = "Taxis Tindices Tparams", .input_dtypes = "Tparams Tindices"}},
      {{"GatherNd"},
       lower_gather_nd,
       {.ignored = "Tindices Tparams", .input_dtypes = "Tparams Tindices"}},
      {{"ScatterNd"}, lower_scatter_nd, {.ignored = "Tindices", .roles = kScatters}},
      {{"TensorScatterUpdate"},
       with(lower_tensor_scatter, kScatterReplace),
       {.ignored = "Tindices", .roles = kScatters}},
      {{"TensorScatterAdd", "ScatterNdNonAliasingAdd"},
       with(lower_tensor_scatter, kScatterAdd),
       {.ignored = "Tindices", .roles = kScatters}},
      {{"TensorScatterSub"},
       with(lower_tensor_scatter, kScatterSub),
       {.ignored = "Tindices", .roles = kScatters}},
      {{"TensorScatterMax"},
       with(lower_tensor_scatter, kScatterMax),
       {.ignored = "Tindices", .roles = kScatters}},
      {{"TensorScatterMin"},
       with(lower_tensor_scatter, kScatterMin),
       {.ignored = "Tindices", .roles = kScatters}},
      {{"SparseToDense"}, lower_sparse_to_dense, {.ignored = "Tindices"}},
      {{"InvertPermutation"}, lower_invert_permutation},
      {{"ReverseSequence"}, lower_reverse_sequence, {.ignored = "Tlen"}},
      {{"UnravelIndex"}, lower_unravel_index, {.ignored = "Tidx"}},
  };
  return {.title = "Indexing", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
