// Ops that cut parts out of sparse tensors, or join them.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/layers/keys.hpp"
#include "compiler/build/ragged/joining.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/lowering/sparse/sparse_tensor.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs spelled(const SparseTensor& x) {
  return {x.indices, x.values, shape_vector(x.indices.graph(), x.shape)};
}

/// The first `count` entries of each row, where those are its first columns.
SparseTensor first_columns(Scope& scope, SparseTensor x, SparseRows matrix, Expr count) {
  const Partition before = matrix.partition;
  const Expr lengths = minimum(before.lengths, maximum(count, 0));
  matrix.partition = measured_partition(
      scope, lengths, {range_of(scope, lengths).most, static_cast<double>(before.total.most())});
  x.indices = sparse_indices(scope, matrix);
  x.values = gathered_in_rows(x.values, before, places_in_rows(matrix.partition), matrix.partition);
  return x;
}

/// The entries within a box, which may reach beyond the tensor.
SparseTensor box_of(Scope& scope, const SparseTensor& x, const Exprs& starts, const Exprs& sizes) {
  SparseTensor part = x;
  for (const auto [extent, start, size] : std::views::zip(part.shape, starts, sizes))
    extent = maximum(minimum(size, extent - start), 0);
  std::optional<SparseRows> matrix = x.matrix;
  if (matrix && (starts[0].scalar() != 0 || size_in(part.shape[0]) != matrix->partition.rows()))
    matrix.reset();
  if (matrix) {
    matrix->width = x.has_valid_rows() ? extent_as_size(part.shape[1]) : std::nullopt;
    if (!matrix->columns && starts[1].scalar() == 0)
      return first_columns(scope, part, *matrix, sizes[1]);
  }

  Expr is_inside = broadcast_to(size_scalar(scope.graph(), 1, DType::Bool), {x.entries()});
  for (Int dim = matrix ? 1 : 0; dim < x.rank(); ++dim)
    is_inside = both(is_inside, is_within(x.coordinate(dim) - starts[dim], 0, sizes[dim] - 1));
  const Expr kept = positions_of(scope, is_inside);
  const Expr indices = gather_entries(scope, x.indices, kept);
  const std::optional<SparseRows> left = matrix ? sparse_rows_of(scope, indices) : std::nullopt;
  part.indices =
      matrix && left
          ? sparse_indices(scope, {left->partition, columns_of(*left) - starts[1], matrix->width})
          : indices - shape_vector(scope.graph(), starts);
  part.values = gather(x.values, kept);
  return part;
}

Exprs lower_sparse_slice(NodeContext& node) {
  const SparseTensor x = sparse_input(node, 0);
  const Exprs starts = elements_of(node.input(3));
  const Exprs sizes = elements_of(node.input(4));
  require(starts.size() == x.shape.size() && sizes.size() == x.shape.size(),
          "it needs a start and a size for each dimension");
  for (const Expr size : sizes) check_all(less_equal(0, size), "a size is negative");
  return spelled(box_of(node.scope(), x, starts, sizes));
}

/// The first parts are longer by one if the extent does not divide.
Exprs lower_sparse_split(NodeContext& node) {
  const SparseTensor x = sparse_input(node, 1);
  const Int axis = dimension_of(node.known_int(0), x.rank());
  const Int count = node.integer("num_split");
  require(count > 0, "num_split must be positive");
  check_unrolled(count);
  check_all(less_equal(count, x.shape[axis]), "num_split is more than the extent that it splits");
  check_indices(x);
  const Expr share = x.shape[axis] / count;
  const auto start_of_part = [&](Int part) {
    return share * part + minimum(x.shape[axis] - share * count, part);
  };

  Exprs starts(x.rank(), size_scalar(node.graph(), 0));
  Exprs sizes = x.shape;
  Exprs results(3 * count);
  for (Int part = 0; part < count; ++part) {
    starts[axis] = start_of_part(part);
    sizes[axis] = start_of_part(part + 1) - starts[axis];
    for (Int kind = 0; const Expr result : spelled(box_of(node.scope(), x, starts, sizes)))
      results[count * kind++ + part] = result;
  }
  return results;
}

/// Nothing unless the parts' rows are known, and each part's columns end before the next one's.
std::optional<Exprs> side_by_side(Scope& scope, const std::vector<SparseTensor>& parts,
                                  const Exprs& offsets) {
  std::vector<PackedRows> rows;
  for (const auto& [x, offset] : std::views::zip(parts, offsets)) {
    if (!x.matrix || !x.has_valid_rows() || size_in(x.shape[0]) != size_in(parts[0].shape[0]))
      return std::nullopt;
    rows.push_back({{x.coordinate(1) + offset, x.values}, x.matrix->partition});
  }
  const auto [values, partition] = joined_rows(scope, rows);
  return {
      {sparse_indices(scope, {partition, values[0], extent_as_size(offsets.back())}), values[1]}};
}

Exprs lower_sparse_concat(NodeContext& node) {
  Graph& graph = node.graph();
  const Int count = node.input_count() / 3;
  require(count > 0, "it has no inputs");
  std::vector<SparseTensor> parts;
  for (Int part = 0; part < count; ++part)
    parts.push_back(sparse_input(node, part, count + part, 2 * count + part));
  SparseTensor whole{.shape = parts[0].shape};
  const Int axis = dimension_of(node.integer("concat_dim"), whole.rank());
  Exprs offsets = {size_scalar(graph, 0)};
  for (const SparseTensor& x : parts) {
    require(x.rank() == whole.rank(), "its inputs differ in rank");
    whole.shape[axis] = x.shape[axis];
    check_same_extents(x.shape, whole.shape, "its inputs differ in another dimension than its own");
    offsets.push_back(offsets.back() + x.shape[axis]);
  }
  whole.shape[axis] = offsets.back();
  const Expr shape = shape_vector(graph, whole.shape);
  if (const auto wide = axis == 1 ? side_by_side(node.scope(), parts, offsets) : std::nullopt)
    return {(*wide)[0], (*wide)[1], shape};

  Exprs indices;
  Exprs values;
  for (const auto& [x, offset] : std::views::zip(parts, offsets)) {
    indices.push_back(x.indices + select(equal(counting(graph, x.rank()), axis), offset, 0));
    values.push_back(x.values);
  }
  whole.indices = concat(indices, 0);
  const Expr order = ascending_order(graph, whole.coordinates(), whole.entries());
  return {gather(whole.indices, order), gather(concat(values, 0), order), shape};
}

}  // namespace

OpFamily sparse_part_ops() {
  constexpr std::string_view kOutputs = "output_indices output_values output_shape";
  std::vector<OpRow> rows = {
      {{"SparseSlice"}, lower_sparse_slice, {.outputs = kOutputs}},
      {{"SparseSplit"},
       lower_sparse_split,
       {.outputs = "output_indices:num_split output_values:num_split output_shape:num_split"}},
      {{"SparseConcat"}, lower_sparse_concat, {.outputs = kOutputs, .ignored = "N"}},
  };
  return {.title = "Parts of sparse tensors", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
