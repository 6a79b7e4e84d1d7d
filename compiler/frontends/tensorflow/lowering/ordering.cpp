// Ops that sort, search or accumulate along one dimension.

#include <algorithm>
#include <numbers>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

using enum Function;

/// The results are always sorted, since unsorted results may come in any order.
Exprs lower_top_k(NodeContext& node, Version version) {
  const Expr x = node.input(0);
  require(x.rank() > 0, "its input must not be a scalar");
  const Dim length = x.shape().back();
  const Dim count =
      version == kV1
          ? node.integer("k")
          : node.size(1, length,
                      text("k is more than the {} elements of a row", to_string(length)));
  const Expr indices = make(Sort{.count = count}, {x});
  return {gather_last(x, indices), cast(indices, node.dtype("index_type", DType::I32))};
}

Exprs lower_nth_element(NodeContext& node) {
  const Expr x = node.input(0);
  const Dim last = Dim(x.rank() > 0 ? x.shape().back() : 0) - 1;
  const std::string missing = "its input has no element n";
  const Dim n = node.size(1, last, missing);
  check_at_most(node.graph(), 0, n, missing);
  const Dim place = node.flag("reverse") ? n : last - n;
  return {reshape(gather_last(x, channel(make(Sort{.count = place + 1}, {x}), place)),
                  dims_of(x, 0, -1))};
}

/// False for a target that is no class, and for scores that are not all finite.
Exprs lower_in_top_k(NodeContext& node, Version version) {
  const Expr scores = node.input(0);
  expect_rank(scores, 2, "predictions");
  const Expr targets = reshape(cast(node.input(1), DType::I64), {scores.shape()[0], 1});
  const Expr k = version == kV1 ? integers(node.graph(), {node.integer("k")})
                                : reshape(cast(node.input(2), DType::I64), {});
  const Expr classes = clamped(targets, 0, scores.shape()[1] - 1);
  const Expr better =
      reduce(cast(less(gather_last(scores, classes), scores), DType::I64), Reduction::Sum, {1});
  const Expr is_decided =
      both(equal(classes, targets), reduce(apply(IsFinite, {scores}), Reduction::Min, {1}));
  return {flattened(both(is_decided, less(better, k)))};
}

Exprs lower_bound_search(NodeContext& node, bool passes_equal) {
  expect_rank(node.input(0), 2, "sorted input");
  expect_rank(node.input(1), 2, "values");
  return {
      cast(search(node.input(0), node.input(1), passes_equal), node.dtype("out_type", DType::I32))};
}

Exprs lower_bucketize(NodeContext& node) {
  const Expr x = node.input(0);
  const std::vector<double> boundaries(std::from_range, node.attribute("boundaries").floats);
  require(std::ranges::is_sorted(boundaries), "its boundaries are not sorted");
  const DType compared = x.dtype() == DType::F64 ? DType::F64 : DType::F32;
  const Expr sorted = constant(node.graph(), {compared, {std::ssize(boundaries)}}, boundaries);
  return {reshape(cast(search(sorted, flattened(cast(x, compared)), true), DType::I32), x.shape())};
}

Expr running_sum(Expr x) {
  return linearly(x, [](Expr part) { return make(Scan{.reduction = Reduction::Sum}, {part}); });
}
Expr running_product(Expr x) { return make(Scan{.reduction = Reduction::Product}, {x}); }

/// Each round doubles the run that an element stands for. No one shift would keep all the
/// exponentials of a row in range.
Expr running_log_sum(Expr x) {
  for (Int distance = 1; distance < x.shape().back().most(); distance *= 2) {
    const Expr earlier = delayed(x, distance, -kInfinity);
    x = maximum(x, earlier) + select(equal(x, earlier), std::numbers::ln2,
                                     apply(Log1p, {apply(Exp, {-apply(Abs, {x - earlier})})}));
  }
  return x;
}

Lowering cumulative(Expr (*accumulate)(Expr), double start) {
  return [accumulate, start](NodeContext& node) -> Exprs {
    const Int axis = node.known_int(1);
    const Ints backwards = node.flag("reverse") ? Ints{node.input(0).rank() - 1} : Ints{};
    Expr rows = reversed(swapped(node.input(0), axis, -1), backwards);
    if (node.flag("exclusive") && !rows.is_empty()) rows = delayed(rows, 1, start);
    return {swapped(reversed(accumulate(rows), backwards), axis, -1)};
  };
}

}  // namespace

OpFamily ordering_ops() {
  std::vector<OpRow> rows = {
      {{"TopK"}, with(lower_top_k, kV1), {.outputs = "values indices", .ignored = "sorted"}},
      {{"TopKV2"},
       with(lower_top_k, kV2),
       {.outputs = "values indices", .ignored = "Tk index_type sorted"}},
      {{"NthElement"}, lower_nth_element},
      {{"InTopK"}, with(lower_in_top_k, kV1)},
      {{"InTopKV2"}, with(lower_in_top_k, kV2)},
      {{"LowerBound"}, with(lower_bound_search, /*passes_equal=*/false)},
      {{"UpperBound"}, with(lower_bound_search, /*passes_equal=*/true)},
      {{"Bucketize"}, lower_bucketize},
      {{"Cumsum"}, cumulative(running_sum, 0), {.ignored = "Tidx"}},
      {{"Cumprod"}, cumulative(running_product, 1), {.ignored = "Tidx"}},
      {{"CumulativeLogsumexp"}, cumulative(running_log_sum, -kInfinity), {.ignored = "Tidx"}},
  };
  return {.title = "Sorting, searching and running totals",
          .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
