// The ops with which TensorFlow slices, picks and joins the rows of ragged tensors.

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/joining.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/ranges.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/frontends/tensorflow/lowering/ragged/ragged_tensor.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_ragged_range(NodeContext& node) {
  Exprs operands = {node.input(0), node.input(1), node.input(2)};
  std::optional<Dim> rows;
  for (Expr& operand : operands) {
    require(operand.rank() <= 1, "its inputs must be scalars or vectors");
    if (operand.rank() == 0) continue;
    rows = rows.value_or(operand.count());
    operand = conformed(operand, {*rows}, "its vectors differ in length");
  }
  const auto [values, partition] =
      ragged_range(node.scope(), operands[0], operands[1], operands[2], rows.value_or(1));
  return ragged_results(node, {{partition}, values[0]});
}

/// The most that any one value can occur among `indices`.
Int most_repeats_in(Expr indices) {
  const Expr x = under_conversions(indices);
  if (x.is_constant()) {
    std::map<Int, Int> counts;
    Int most = 0;
    for (const Int index : x.ints()) most = std::max(most, ++counts[index]);
    return most;
  }
  if (is_counting(x) || (x.as<Sort>() != nullptr && x.rank() == 1)) return 1;
  if (x.as<Transpose>() != nullptr) return most_repeats_in(x.operand(0));
  const bool are_positions = x.as<Slice>() != nullptr && x.operand(0).as<Find>() != nullptr;
  return are_positions ? 1 : x.count().most();
}

/// To join tensors row by row, TensorFlow stacks them and then takes a row of each in turn.
std::optional<RaggedTensor> as_interleaving(Scope& scope, const RaggedTensor& stack, Expr indices) {
  const Expr turns = under_conversions(indices);
  const Expr lengths = stack.partitions[0].lengths;
  if (stack.partitions.size() != 1 || indices.rank() != 1 || turns.as<Transpose>() == nullptr ||
      turns.rank() != 2 || !is_counting(turns.operand(0)) || lengths.as<Concat>() == nullptr ||
      stack.values.as<Concat>() == nullptr || stack.values.as<Concat>()->axis != 0 ||
      !turns.shape()[1].is(std::ssize(lengths.operands())) ||
      !turns.shape()[1].is(std::ssize(stack.values.operands())))
    return std::nullopt;
  std::vector<PackedRows> parts;
  Exprs columns;
  for (const auto [own, values] : std::views::zip(lengths.operands(), stack.values.operands())) {
    const std::optional<Partition> rows = partition_of_lengths(scope, own);
    if (!rows || rows->rows() != turns.shape()[0] || rows->total != values.shape()[0])
      return std::nullopt;
    parts.push_back({{values}, *rows});
    columns.push_back(reshape(own, {rows->rows(), 1}));
  }
  const auto [values, whole] = joined_rows(scope, parts);
  return {
      {{known_partition(scope, flattened(concat(columns, 1)), whole.total, kInfinity)}, values[0]}};
}

Exprs lower_ragged_gather(NodeContext& node) {
  Scope& scope = node.scope();
  const Int ragged_rank = node.input_count() - 2;
  require(ragged_rank > 0, "it has no partition");
  const RaggedTensor source = ragged_input(node, ragged_rank);
  const Expr indices = node.indices(ragged_rank + 1);
  require(indices.rank() > 0, "its indices must not be a scalar");

  if (const std::optional<RaggedTensor> whole = as_interleaving(scope, source, indices))
    return ragged_results(node, *whole);

  RaggedTensor result;
  for (Int dim = 1; dim < indices.rank(); ++dim) {
    result.partitions.push_back(
        even_partition(scope, product(dims_of(indices, 0, dim)), indices.shape()[dim]));
  }
  const auto repeats = static_cast<double>(most_repeats_in(indices));
  Expr rows = flattened(indices);
  for (const Partition& whole : source.partitions) {
    const Partition picked = measured_partition(
        scope, gather(whole.lengths, rows),
        {most_in_a_row(scope, whole), repeats * static_cast<double>(whole.total.most())});
    rows = positions_of_runs(gather(row_splits(scope, whole), rows), picked);
    result.partitions.push_back(picked);
  }
  result.values = gather(source.values, rows);
  return ragged_results(node, result);
}

}  // namespace

OpFamily ragged_indexing_ops() {
  std::vector<OpRow> rows = {
      {{"RaggedRange"}, lower_ragged_range, {.outputs = "rt_nested_splits rt_dense_values"}},
      {{"RaggedGather"},
       lower_ragged_gather,
       {.outputs = "output_nested_splits:OUTPUT_RAGGED_RANK output_dense_values",
        .ignored = "OUTPUT_RAGGED_RANK PARAMS_RAGGED_RANK Tindices Tvalues"}},
  };
  return {.title = "Ragged indexing", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
