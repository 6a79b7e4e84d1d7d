// The ops that keep as many elements as the data decide.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class Counts : std::uint8_t { kOmitted, kGiven };

constexpr Int kNoPlace = -1;

/// `values[i]` at place `places[i]`, and `fill` where none is put.
Expr placed(Expr values, Expr places, Dim count, double fill = 0) {
  return scatter(filled(values, {count}, fill), 1, places, values,
                 {.update = Update::Replace, .skips_negative = true});
}

Exprs lower_where(NodeContext& node) {
  const Expr x = node.input(0);
  const Expr flags =
      is_complex(x) ? compute(Function::NotEqual, {x, filled(x, {}, 0)}) : cast(x, DType::Bool);
  const Expr positions = positions_of(node.scope(), flags);
  const Expr indices = unravelled(positions, x.shape());
  if (x.rank() == 2 && !indices.is_constant())
    node.scope().ragged().selections[indices.id()] = {flags, positions};
  return {indices};
}

/// Sorting brings equal elements together, with the one that comes first in front.
Exprs lower_unique(NodeContext& node, Version version, Counts counts) {
  const Expr x = node.input(0);
  expect_rank(x, 1, "input");
  require(!is_complex(x), "complex64 is not supported here");
  if (version == kV2) {
    for (const Int axis : node.known_ints(1)) dimension_of(axis, 1);
  }
  const Dim length = x.count();
  const Expr keys = sort_keys_of(x);
  const Expr order = cast(make(Sort{.count = length}, {keys}), DType::I64);
  const Expr sorted = gather(keys, order);
  const Expr leads = either(equal(counting(node.graph(), length), 0),
                            binary(Function::NotEqual, sorted, delayed(sorted, 1, 0)));
  const Expr groups = running_count(leads) - 1;
  const Expr leaders = gather(placed(order, select(leads, groups, kNoPlace), length), groups);
  const Expr is_first = placed(leads, order, length);
  const Expr numbers = placed(gather(running_count(is_first) - 1, leaders), order, length);

  const DType dtype = node.dtype("out_idx", DType::I32);
  Exprs results = {gather(x, positions_of(node.scope(), is_first)), cast(numbers, dtype)};
  node.scope().ragged().deduplications[under_conversions(numbers).id()] = {x, results[0]};
  if (counts == Counts::kGiven) {
    results.push_back(scatter(filled(results[1], results[0].shape(), 0), 1, numbers,
                              filled(results[1], {length}, 1), {.update = Update::Add}));
  }
  return results;
}

Exprs lower_list_diff(NodeContext& node) {
  const Expr x = node.input(0);
  expect_rank(x, 1, "input");
  const Expr matches =
      compute(Function::Equal, {reshape(x, {x.count(), 1}), flattened(node.input(1))});
  const Expr kept = positions_of(node.scope(), negated(reduce(matches, Reduction::Max, {1})));
  return {gather(x, kept), cast(kept, node.dtype("out_idx", DType::I32))};
}

/// `data` with the dimensions that it shares with `indices` as one.
Expr rows_for(Expr indices, Expr data) {
  const Dims row = dims_of(data, indices.rank());
  return reshape(conformed(data, joined(indices.shape(), row), "its data do not fit its indices"),
                 joined({indices.count()}, row));
}

Exprs lower_dynamic_partition(NodeContext& node) {
  const Int count = node.integer("num_partitions");
  require(count > 0, "num_partitions must be positive");
  check_unrolled(count);
  const Expr partitions = node.indices(1);
  check_all(is_within(partitions, 0, count - 1), text("a partition is not in [0, {})", count));
  const Expr rows = rows_for(partitions, node.input(0));
  Exprs parts;
  for (Int part = 0; part < count; ++part)
    parts.push_back(gather(rows, positions_of(node.scope(), equal(partitions, part))));
  return parts;
}

/// A gather from all its data. A later index overrides an earlier one.
Exprs lower_dynamic_stitch(NodeContext& node) {
  const std::string gap = "its indices leave a row undefined";
  const Int parts = node.input_count() / 2;
  Exprs index_parts;
  Exprs row_parts;
  for (Int part = 0; part < parts; ++part) {
    index_parts.push_back(flattened(node.indices(part)));
    row_parts.push_back(rows_for(node.input(part), node.input(parts + part)));
  }
  const Expr indices = concat(index_parts, 0);
  check_all(less_equal(0, indices), "an index is negative");
  const Dim length = size_up_to(node.scope(), greatest_in(indices, -1) + 1, indices.count(), gap);
  const Expr sources = placed(counting(node.graph(), indices.count()), indices, length, kNoPlace);
  check_all(less_equal(0, sources), gap);
  return {gather(concat(row_parts, 0), sources)};
}

}  // namespace

OpFamily data_dependent_ops() {
  constexpr std::string_view kUniqueNote = "of a vector";
  std::vector<OpRow> rows = {
      {{"Where"}, lower_where, {.result_dtypes = "DT_INT64"}},
      {{"Unique"},
       with(lower_unique, kV1, Counts::kOmitted),
       {.outputs = "y idx", .note = kUniqueNote}},
      {{"UniqueV2"},
       with(lower_unique, kV2, Counts::kOmitted),
       {.outputs = "y idx", .ignored = "Taxis", .note = kUniqueNote}},
      {{"UniqueWithCounts"},
       with(lower_unique, kV1, Counts::kGiven),
       {.outputs = "y idx count", .note = kUniqueNote}},
      {{"UniqueWithCountsV2"},
       with(lower_unique, kV2, Counts::kGiven),
       {.outputs = "y idx count", .ignored = "Taxis", .note = kUniqueNote}},
      {{"ListDiff"}, lower_list_diff, {.outputs = "out idx"}},
      {{"DynamicPartition"}, lower_dynamic_partition, {.list_length = "num_partitions"}},
      {{"DynamicStitch", "ParallelDynamicStitch"},
       lower_dynamic_stitch,
       {.ignored = "N", .note = "indices that leave no gap"}},
  };
  return {.title = "Selecting by the data", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
