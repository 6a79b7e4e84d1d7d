// Wraps ragged tensors in variants and unwraps them, as tf.map_fn does to put them in lists.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/ranges.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/lowering/ragged/ragged_tensor.hpp"
#include "compiler/frontends/tensorflow/lowering/ragged/variant_lists.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// The row lengths of each level from `first` on, and then the values.
Exprs pools_of(const RaggedTensor& x, Int first) {
  Exprs pools;
  for (const Partition& partition : x.partitions | std::views::drop(first))
    pools.push_back(partition.lengths);
  pools.push_back(x.values);
  return pools;
}

/// One variant for each row. Nothing is copied.
Variants rows_as_variants(Scope& scope, const RaggedTensor& x) {
  require(!x.partitions.empty(), "it has no partition");
  const Dim rows = x.partitions[0].rows();
  Variants variants;
  std::optional<Expr> splits;
  double most = 1;
  for (const auto& [partition, pool] : std::views::zip(x.partitions, pools_of(x, 1))) {
    const Expr own = row_splits(scope, partition);
    const bool is_outermost = !splits;
    splits = splits ? gather(own, *splits) : own;
    const Expr starts = slice_along(*splits, 0, 0, rows);
    const Expr counts =
        is_outermost ? partition.lengths : slice_along(*splits, 0, 1, rows) - starts;
    // The clamp changes no count, but shows their bound.
    most = std::min(most * most_in_a_row(scope, partition),
                    static_cast<double>(partition.total.most()));
    variants.parts.push_back({pool, starts, clamped(counts, 0, most)});
  }
  return variants;
}

Data lower_to_variant(NodeContext& node) {
  const RaggedTensor x = ragged_input(node, node.input_count() - 1);
  if (node.flag("batched_input")) return {rows_as_variants(node.scope(), x)};
  Variants variant;
  for (const Expr pool : pools_of(x, 0)) {
    variant.parts.push_back(
        {pool, size_scalar(node.graph(), 0), size_scalar(node.graph(), pool.shape()[0])});
  }
  return {variant};
}

/// A vector of variants adds a ragged dimension.
Exprs lower_from_variant(NodeContext& node) {
  Scope& scope = node.scope();
  const auto* variants = std::get_if<Variants>(&node.datum(0));
  if (variants == nullptr) fail("its input is {}, not ragged tensors", describe(node.datum(0)));
  const Int added = std::ssize(variants->shape());
  require(
      added <= 1 && std::ssize(variants->parts) - 1 + added == node.integer("output_ragged_rank"),
      "its output_ragged_rank does not fit its variants");
  require(node.dtype("Tvalues") == variants->parts.back().pool.dtype(),
          "its dtype is not that of its variants");

  RaggedTensor result;
  std::optional<Expr> lengths;
  for (const Variants::Part& part : variants->parts) {
    if (added == 0) {
      result.values = entries_in(scope, part);
    } else {
      const Partition items = measured_partition(
          scope, part.counts,
          {range_of(scope, part.counts).most, static_cast<double>(part.pool.shape()[0].most())});
      if (!lengths) result.partitions.push_back(items);
      result.values = gather(part.pool, positions_of_runs(part.starts, items));
    }
    if (lengths) {
      result.partitions.push_back(
          known_partition(scope, *lengths, result.values.shape()[0], kInfinity));
    }
    lengths = result.values;
  }
  return ragged_results(node, result);
}

}  // namespace

OpFamily ragged_variant_ops() {
  constexpr std::string_view kNote = "as `tf.map_fn` uses them";
  std::vector<OpRow> rows = {
      {{"RaggedTensorToVariant"},
       lower_to_variant,
       {.ignored = "RAGGED_RANK Tsplits Tvalues", .note = kNote}},
      {{"RaggedTensorFromVariant"},
       lower_from_variant,
       {.outputs = "output_nested_splits:output_ragged_rank output_dense_values",
        .ignored = "input_ragged_rank",
        .note = kNote}},
  };
  return {.title = "Ragged tensors in lists", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
