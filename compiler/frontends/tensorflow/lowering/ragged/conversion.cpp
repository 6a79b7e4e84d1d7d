// Makes ragged tensors dense or sparse.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/lowering/ragged/ragged_tensor.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

constexpr Int kFirstPartition = 3;

/// For each ragged dimension, where each of its rows starts and where the last ends.
Exprs splits_of_levels(NodeContext& node) {
  Exprs all;
  std::optional<Dim> rows;
  for (Int input = kFirstPartition;
       const std::string& kind : node.attribute("row_partition_types").strings) {
    const Expr partition = flattened(node.indices(input));
    if (kind == "FIRST_DIM_SIZE") {
      rows = node.size(input++);
      continue;
    }
    require(kind == "ROW_SPLITS" || (kind == "VALUE_ROWIDS" && rows),
            "a partition by {} is not supported", kind);
    check_all(less_equal(delayed(partition, 1, 0), partition),
              "a partition's rows are out of order");
    all.push_back(kind == "ROW_SPLITS"
                      ? partition
                      : search(partition, counting(node.graph(), rows.value() + 1), false));
    rows = partition.count();
    ++input;
  }
  require(!all.empty(), "it has no partition");
  return all;
}

/// What its `shape` says of each dimension, where -1 leaves it as it is.
Exprs wanted_extents(NodeContext& node, Int rank) {
  if (node.input(0).rank() == 0)
    return {static_cast<std::size_t>(rank), size_scalar(node.graph(), -1)};
  const Exprs given = elements_of(node.input(0));
  require(std::ssize(given) == rank, "its shape must have {} dimensions", rank);
  return given;
}

/// `own` is at most `most`.
Dim extent_for(Scope& scope, Expr wanted, Expr own, Dim most) {
  if (wanted.scalar() == -1) return measured_extent(scope, own, most);
  return measured_size(scope, size_in(wanted) ? wanted : select(equal(wanted, -1), own, wanted));
}

/// The partition of each ragged dimension, if all are known and each divides the next one's rows.
std::optional<std::vector<Partition>> known_partitions(NodeContext& node) {
  std::vector<Partition> all;
  std::optional<Dim> rows;
  for (Int input = kFirstPartition;
       const std::string& kind : node.attribute("row_partition_types").strings) {
    if (kind == "FIRST_DIM_SIZE") {
      rows = node.size(input++);
      continue;
    }
    const auto recognize = kind == "ROW_SPLITS" ? partition_of_splits : partition_of_row_ids;
    const std::optional<Partition> partition = recognize(node.scope(), node.input(input++));
    const bool has_rows = partition && (rows ? *rows == partition->rows() : kind == "ROW_SPLITS");
    if (!has_rows || (kind != "ROW_SPLITS" && kind != "VALUE_ROWIDS")) return std::nullopt;
    rows = all.emplace_back(*partition).total;
  }
  return !all.empty() && rows == node.input(1).shape()[0] ? std::optional(all) : std::nullopt;
}

/// From the innermost dimension out. Nothing if the op changes a dimension that is not ragged.
std::optional<Expr> padded_levels(NodeContext& node, const std::vector<Partition>& partitions) {
  Expr x = node.input(1);
  const Int ragged = std::ssize(partitions);
  const Exprs wanted = wanted_extents(node, ragged + x.rank());
  const auto keeps = [&](Int dim, Dim own) {
    return wanted[dim].scalar() == -1 || size_in(wanted[dim]) == own;
  };
  if (!keeps(0, partitions[0].rows())) return std::nullopt;
  for (Int dim = 1; dim < x.rank(); ++dim) {
    if (!keeps(ragged + dim, x.shape()[dim])) return std::nullopt;
  }
  for (Int level = ragged - 1; level >= 0; --level) {
    const Partition& rows = partitions[level];
    const Dim width = extent_for(node.scope(), wanted[level + 1], greatest_in(rows.lengths, 0),
                                 static_cast<Int>(most_in_a_row(node.scope(), rows)));
    x = wanted[level + 1].scalar() == -1
            ? padded_rows(node.scope(), x, {rows}, width, node.input(2))
            : dense_rows(x, {rows}, width, node.input(2));
  }
  return x;
}

/// From the outermost dimension in, it works out which row each place of the result takes.
Exprs lower_to_tensor(NodeContext& node) {
  Graph& graph = node.graph();
  const Expr values = node.input(1);
  require(values.rank() > 0, "its values must not be a scalar");
  if (const auto partitions = known_partitions(node)) {
    if (const std::optional<Expr> padded = padded_levels(node, *partitions)) return {*padded};
  }
  const Exprs splits = splits_of_levels(node);
  const Int ragged = std::ssize(splits);
  const Exprs wanted = wanted_extents(node, ragged + values.rank());
  const auto dense_extent = [&](Int dim, Dim own) {
    return extent_for(node.scope(), wanted[dim], size_scalar(graph, own), own);
  };
  const auto rows_at = [&](Int level) {
    return level < ragged ? greatest_of(splits[level].count() - 1, 0) : values.shape()[0];
  };

  // One row past the last stands for padding.
  Expr rows = minimum(counting(graph, dense_extent(0, rows_at(0))), rows_at(0));
  for (Int level = 0; level < ragged; ++level) {
    const Dim count = rows_at(level);
    const Dim inner = rows_at(level + 1);
    check_all(less_equal(splits[level], inner), "a partition reaches past its values");
    const Expr starts = fitted(splits[level], {count});
    const Expr lengths = slice_along(splits[level], 0, least_of(count, 1), count) - starts;
    const Dim width = extent_for(node.scope(), wanted[level + 1], greatest_in(lengths, 0), inner);
    const auto of_rows = [&](Expr table) {
      return reshape(gather(fitted(table, {count + 1}), rows), joined(rows.shape(), {1}));
    };
    const Expr places = counting(graph, width);
    rows = select(less(places, of_rows(lengths)), of_rows(starts) + places, inner);
  }

  Dims room = {rows_at(ragged) + 1};
  Pad margins{.before = Dims(values.rank()), .after = {1}};
  for (Int dim = 1; dim < values.rank(); ++dim) {
    const Dim extent = values.shape()[dim];
    room.push_back(dense_extent(ragged + dim, extent));
    margins.after.push_back(greatest_of(room.back() - extent, 0));
  }
  const Expr fill = node.input(2);
  const Expr table = fill.count().is(1)
                         ? pad(values, margins, reshape(fill, {}))
                         : concat({values, broadcast_to(fill, joined({1}, dims_of(values, 1)))}, 0);
  require(fill.count().is(1) || table.shape() == room,
          "its default must be a scalar where its shape changes that of a value");
  return {gather(fitted(table, room), rows)};
}

Exprs lower_to_sparse(NodeContext& node) {
  Scope& scope = node.scope();
  auto [partitions, values] = ragged_input(node, node.input_count() - 1);
  require(!partitions.empty(), "it has no partition");
  Dims shape = {partitions[0].rows()};
  for (const Partition& partition : partitions) shape.push_back(widest_row(scope, partition));
  for (const Dim extent : dims_of(values, 1)) {
    partitions.push_back(even_partition(scope, partitions.back().total, extent));
    shape.push_back(extent);
  }
  Expr indices = sparse_indices(scope, {.partition = partitions[0], .width = shape[1]});
  for (const Partition& partition : std::span(partitions).subspan(1)) {
    indices = concat({repeated_in_rows(indices, partition),
                      reshape(places_in_rows(partition), {partition.total, 1})},
                     1);
  }
  return {indices, flattened(values), integers(node.graph(), shape)};
}

}  // namespace

OpFamily ragged_ops() {
  std::vector<OpRow> rows = {
      {{"RaggedTensorToTensor"},
       lower_to_tensor,
       {.ignored = "Tindex Tshape num_row_partition_tensors"}},
      {{"RaggedTensorToSparse"},
       lower_to_sparse,
       {.outputs = "sparse_indices sparse_values sparse_dense_shape",
        .ignored = "RAGGED_RANK Tsplits"}},
  };
  return {.title = "Ragged tensors", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
