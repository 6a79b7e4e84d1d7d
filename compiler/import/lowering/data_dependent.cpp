#include "compiler/import/lowering/data_dependent.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/import/lowering/formulas.hpp"
#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

/// Numbers that are equal where the constant's elements are.
Ints identities(Expr x) {
  require(x.dtype() != DType::C64, "complex64 is not supported here");
  if (!is_float(x.dtype())) return x.ints();
  require(std::ranges::none_of(x.doubles(), [](double value) { return std::isnan(value); }),
          "its input holds NaN");
  // Adding 0 turns -0 into 0.
  return make(Bitcast{.dtype = DType::I64}, {cast(x, DType::F64) + 0}).ints();
}

Exprs lower_where(NodeContext& node) {
  require_static_size(node, {0});
  const Expr mask = cast(node.known(0), DType::Bool);
  check_table_size(mask.count() * std::max<Int>(mask.rank(), 1));
  const Ints flags = mask.ints();
  Ints places;
  for (Int i = 0; i < mask.count(); ++i) {
    if (flags[i] == 0) continue;
    for (Int dim = 0, stride = mask.count(); dim < mask.rank(); ++dim) {
      stride /= mask.shape()[dim];
      places.push_back(i / stride % mask.shape()[dim]);
    }
  }
  return {reshape(integers(node.graph(), places), {std::ranges::count(flags, 1), mask.rank()})};
}

Exprs lower_unique(NodeContext& node) {
  require_static_size(node, {0});
  const Expr x = node.known(0);
  expect_rank(x, 1, "input");
  if (node.op().ends_with("V2")) {
    for (const Int axis : node.known_ints(1)) dimension_of(axis, 1);
  }
  std::map<Int, Int> numbers;
  Ints firsts;
  Ints indices;
  Ints counts;
  for (const Int value : identities(x)) {
    const auto [found, is_new] = numbers.emplace(value, std::ssize(firsts));
    if (is_new) {
      firsts.push_back(std::ssize(indices));
      counts.push_back(0);
    }
    indices.push_back(found->second);
    ++counts[found->second];
  }
  const DType dtype = node.dtype("out_idx", DType::I32);
  Exprs results = {gather(x, integers(node.graph(), firsts)),
                   integers(node.graph(), indices, dtype)};
  if (node.op().contains("Counts")) results.push_back(integers(node.graph(), counts, dtype));
  return results;
}

Exprs lower_list_diff(NodeContext& node) {
  require_static_size(node, {0, 1});
  expect_rank(node.input(0), 1, "input");
  const Ints values = identities(node.known(0));
  const std::set<Int> removed(std::from_range, identities(node.known(1)));
  Ints kept = iota(std::ssize(values));
  std::erase_if(kept, [&](Int index) { return removed.contains(values[index]); });
  const Expr indices = integers(node.graph(), kept, node.dtype("out_idx", DType::I32));
  return {gather(node.input(0), indices), indices};
}

/// `data` with the dimensions that it shares with `indices` as one.
Expr rows_for(Expr indices, Expr data) {
  require(dims_of(data, 0, indices.rank()) == indices.shape(), "its data do not fit its indices");
  return reshape(data, joined({indices.count()}, dims_of(data, indices.rank())));
}

Exprs lower_dynamic_partition(NodeContext& node) {
  require_static_size(node, {1});
  const Int count = node.integer("num_partitions");
  require(count > 0, "num_partitions must be positive");
  check_unrolled(count);
  std::vector<Ints> members(count);
  for (Int row = 0; const Int part : node.known_ints(1)) {
    require(0 <= part && part < count, "partition {} is not in [0, {})", part, count);
    members[part].push_back(row++);
  }
  Exprs parts;
  for (const Ints& rows : members)
    parts.push_back(gather(rows_for(node.input(1), node.input(0)), integers(node.graph(), rows)));
  return parts;
}

/// A gather from all its data. A later index overrides an earlier one.
Exprs lower_dynamic_stitch(NodeContext& node) {
  const Int parts = node.input_count() / 2;
  require_static_size(node, iota(parts));
  std::map<Int, Int> sources;
  Exprs rows;
  for (Int part = 0, row = 0; part < parts; ++part) {
    for (const Int index : node.known_ints(part)) sources[index] = row++;
    rows.push_back(rows_for(node.input(part), node.input(parts + part)));
  }
  Ints picks;
  for (const auto& [index, source] : sources) {
    require(index == std::ssize(picks), "its indices leave row {} undefined", picks.size());
    picks.push_back(source);
  }
  return {gather(concat(rows, 0), integers(node.graph(), picks))};
}

}  // namespace

void require_static_size(NodeContext& node, const Ints& deciding, std::string_view other_remedy) {
  const auto varies = [&](Int index) {
    return !node.input(index).is_constant() && node.input(index).count() > 0;
  };
  if (std::ranges::none_of(deciding, varies)) return;
  std::vector<std::string> flags;
  for (Int index = 0; index < node.input_count(); ++index) {
    if (varies(index)) flags.push_back("--output " + node.input_name(index));
  }
  fail(
      "the size of its result depends on the data, and a plan's sizes are fixed; cut the model "
      "just before it with {}, and do its work in your program{}",
      join(flags, " "), other_remedy);
}

OpFamily data_dependent_ops() {
  return {
      "Sizes that depend on data",
      {
          {{"Where"}, lower_where, "a constant input"},
          {{"Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"},
           lower_unique,
           "a constant vector"},
          {{"ListDiff"}, lower_list_diff, "constant inputs"},
          {{"DynamicPartition"}, lower_dynamic_partition, "constant partitions"},
          {{"DynamicStitch", "ParallelDynamicStitch"}, lower_dynamic_stitch, "constant indices"},
      }};
}

}  // namespace tfc::tf
