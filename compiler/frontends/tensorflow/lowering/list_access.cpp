#include "compiler/frontends/tensorflow/lowering/list_access.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

Dims item_shape(Expr items) {
  require(items.rank() > 0, "a scalar cannot be split into items");
  return dims_of(items, 1);
}

/// Cuts the padding off `items`, whose own shapes are the rows of `shapes`, in all of `dims`.
Expr unpadded(Scope& scope, Expr items, Expr shapes, const std::set<Int>& dims) {
  Dims shape = items.shape();
  for (const Int dim : dims) {
    const Expr extents = channel(shapes, dim);
    const Expr common = greatest_in(extents, 0);
    if (!extents.count().is(1))
      check_all(equal(extents, common), "the items that it takes from its list differ in shape");
    Dim& extent = shape[shapes.rank() - 1 + dim];
    extent = measured_extent(scope, common, extent);
  }
  return fitted(items, shape);
}

/// Makes room in each item for one of shape `item`.
List widened(Graph& graph, List list, const Dims& item) {
  if (!list.items) {
    list = refined(list, item);
    list.item = item;
    return list;
  }
  if (list.item->size() != item.size()) {
    fail("a list's items must have one rank, but this has {} and {}", to_string(*list.item),
         to_string(item));
  }
  std::set<Int> differing;
  for (const Int dim : iota(std::ssize(item))) {
    if ((*list.item)[dim] != item[dim]) differing.insert(dim);
  }
  list.make_ragged(graph, differing);
  for (const Int dim : differing) (*list.item)[dim] = greatest_of((*list.item)[dim], item[dim]);
  list.items = fitted(*list.items, joined({list.length}, *list.item));
  return list;
}

/// One more than the greatest of `indices`.
Dim reach_of(Scope& scope, Expr indices) {
  if (is_counting(indices)) return indices.count();
  return measured_size(scope, greatest_in(cast(indices, DType::I64), -1) + 1);
}

}  // namespace

List refined(List list, const ItemShape& item) {
  if (!item) return list;
  if (!list.item) list.item = item;
  const auto agree = [&](Int dim) {
    const Dim own = (*list.item)[dim];
    return is_unknown(own) || is_unknown((*item)[dim]) || list.ragged_dims.contains(dim) ||
           may_equal(own, (*item)[dim]);
  };
  if (list.item->size() != item->size() || !std::ranges::all_of(iota(std::ssize(*item)), agree))
    fail("a list's items must have one shape, but this has {} and {}", to_string(*list.item),
         to_string(*item));
  for (const auto [own, told] : std::views::zip(*list.item, *item))
    own = is_unknown(own) ? told : own;
  return list;
}

List holding(const List& list, Expr items) {
  require(items.dtype() == list.dtype, "its item's dtype is not that of its list");
  if (!list.items) refined(list, item_shape(items));
  return {.dtype = list.dtype,
          .length = items.shape()[0],
          .item = item_shape(items),
          .items = items,
          .grows = list.grows,
          .array = list.array,
          .written = std::nullopt};
}

List resized(Graph& graph, List list, Dim length) {
  require(length.most() >= 0 && length.most() <= kMaxElements, "a list cannot have {} items",
          to_string(length));
  if (!list.items) {
    list.length = length;
    return list;
  }
  Exprs tensors = tensors_in(list);
  for (Expr& tensor : tensors) {
    // An empty tensor may stand for items that a loop has yet to set.
    tensor = tensor.count().is(0) ? broadcast_to(constant(graph, {tensor.dtype(), {}}, Ints{0}),
                                                 joined({length}, item_shape(tensor)))
                                  : fitted(tensor, 0, length);
  }
  return std::get<List>(with_tensors(list, tensors));
}

Expr gathered(Scope& scope, const List& list, Expr indices) {
  const auto pick = [&](Expr rows) {
    const Dims shape = joined(indices.shape(), item_shape(rows));
    const Dim count = indices.count();
    const Dim first = indices.is_constant() && !count.is(0) ? indices.ints()[0] : 0;
    const bool is_run = is_at_most(0, first) && is_at_most(first, list.length - count) &&
                        is_counting(first.is(0) ? indices : indices - first);
    return is_run ? reshape(slice_along(rows, 0, first, count), shape) : gather(rows, indices);
  };
  const Expr items = pick(list.stacked(scope.graph()));
  return list.shapes ? unpadded(scope, items, pick(*list.shapes), list.ragged_dims) : items;
}

Expr all_items(Scope& scope, const List& list) {
  const Expr items = list.stacked(scope.graph());
  return list.shapes ? unpadded(scope, items, *list.shapes, list.ragged_dims) : items;
}

List scattered(Scope& scope, List list, Expr indices, Expr items) {
  Graph& graph = scope.graph();
  const Dims item = item_shape(items);
  require(is_integer(indices.dtype()), "its indices must be integers");
  require(items.dtype() == list.dtype, "its item's dtype is not that of its list");
  items = conformed(items, joined({indices.count()}, item), "it needs an index for each item");
  const Dim length = list.grows ? greatest_of(list.length, reach_of(scope, indices)) : list.length;
  if (indices.count() == length && is_counting(indices)) return holding(list, items);

  const std::optional<std::set<Int>> written = list.written;
  list = resized(graph, widened(graph, list, item), length);
  list.written = written && indices.is_constant() ? written : std::nullopt;
  if (list.written) list.written->insert_range(indices.ints());
  const Scatter op{.update = Update::Replace};
  list.items = scatter(list.stacked(graph), 1, indices,
                       fitted(items, joined({indices.count()}, *list.item)), op);
  if (list.shapes) {
    const Expr rows = broadcast_to(integers(graph, item), {indices.count(), std::ssize(item)});
    list.shapes = scatter(*list.shapes, 1, indices, rows, op);
  }
  return list;
}

Exprs concatenated(Scope& scope, const List& list) {
  Graph& graph = scope.graph();
  Expr items = list.stacked(graph);
  require(items.rank() > 1, "scalars cannot be concatenated");
  std::set<Int> other_dims = list.ragged_dims;
  const bool differ_in_length = other_dims.erase(0) > 0;
  if (!other_dims.empty()) items = unpadded(scope, items, list.shapes.value(), other_dims);
  const Dim longest = items.shape()[1];
  const Expr rows = reshape(items, joined({longest * list.length}, dims_of(items, 2)));
  if (!differ_in_length) return {rows, broadcast_to(size_scalar(graph, longest), {list.length})};
  const Expr lengths = channel(list.shapes.value(), 0);
  return {gather(rows, positions_of(scope, less(counting(graph, longest), lengths))),
          flattened(lengths)};
}

List split_into(Scope& scope, List list, Expr whole, Expr lengths) {
  Graph& graph = scope.graph();
  const Dims row = item_shape(whole);
  const Dim count = lengths.count();
  const Dim total = whole.shape()[0];
  lengths = reshape(cast(lengths, DType::I64), {count, 1});
  const Expr sum = reduce(lengths, Reduction::Sum, {0});
  check_all(both(less_equal(0, lengths), equal(sum, total)),
            "its lengths do not add up to its input's");
  const Dim longest = measured_extent(scope, greatest_in(lengths, 0), total);
  if (longest * count == total) return holding(list, reshape(whole, joined({count, longest}, row)));

  const Expr ends = make(Scan{.reduction = Reduction::Sum}, {flattened(lengths)});
  const Expr sources = reshape(ends, {count, 1}) - lengths + counting(graph, longest);
  list.item.reset();
  list = holding(list, gather(whole, minimum(sources, total - 1)));
  list.ragged_dims = {0};
  list.shapes = concat({lengths, broadcast_to(integers(graph, row), {count, std::ssize(row)})}, 1);
  return list;
}

}  // namespace tfc::tf
