// Ops that sort, search or accumulate along one dimension.

#include <algorithm>
#include <bit>
#include <limits>
#include <numbers>

#include "compiler/import/lowering/complex.hpp"
#include "compiler/import/lowering/formulas.hpp"
#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

using enum Function;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Exprs lower_top_k(NodeContext& node) {
  // Unsorted results may come in any order.
  node.ignore({"sorted"});
  const Expr x = node.input(0);
  const Expr indices =
      make(Sort{.count = node.op() == "TopK" ? node.integer("k") : node.known_int(1)}, {x});
  return {gather_last(x, indices), cast(indices, node.dtype("index_type", DType::I32))};
}

Exprs lower_nth_element(NodeContext& node) {
  const Expr x = node.input(0);
  const Int n = node.known_int(1);
  require(x.rank() > 0 && 0 <= n && n < x.shape().back(), "its input has no element {}", n);
  const Int place = node.flag("reverse") ? n : x.shape().back() - 1 - n;
  return {reshape(gather_last(x, channel(make(Sort{.count = place + 1}, {x}), place)),
                  dims_of(x, 0, -1))};
}

/// False for a target that is no class, and for scores that are not all finite.
Exprs lower_in_top_k(NodeContext& node) {
  const Expr scores = node.input(0);
  expect_rank(scores, 2, "predictions");
  const Expr targets = reshape(cast(node.input(1), DType::I64), {scores.shape()[0], 1});
  const Expr k = node.op() == "InTopK" ? integers(node.graph(), {node.integer("k")})
                                       : reshape(cast(node.input(2), DType::I64), {});
  const Expr classes = clamped(targets, 0, scores.shape()[1] - 1);
  const Expr better =
      reduce(cast(less(gather_last(scores, classes), scores), DType::I64), Reduction::Sum, {1});
  const Expr is_decided =
      both(equal(classes, targets), reduce(apply(IsFinite, {scores}), Reduction::Min, {1}));
  return {flattened(both(is_decided, less(better, k)))};
}

/// Binary search of each row of `sorted` for that row of `values`: how many entries are less, or
/// with `passes_equal` not greater.
Expr search(Expr sorted, Expr values, bool passes_equal) {
  const Int length = sorted.shape().back();
  Expr passed = broadcast_to(integers(sorted.graph(), {0}), values.shape());
  for (auto step = static_cast<Int>(std::bit_floor(static_cast<std::uint64_t>(length))); step > 0;
       step /= 2) {
    const Expr further = minimum(passed + step, length);
    const Expr entry = gather_last(sorted, further - 1);
    passed =
        select(passes_equal ? negated(less(values, entry)) : less(entry, values), further, passed);
  }
  return passed;
}

Exprs lower_bound_search(NodeContext& node) {
  expect_rank(node.input(0), 2, "sorted input");
  expect_rank(node.input(1), 2, "values");
  return {cast(search(node.input(0), node.input(1), node.op() == "UpperBound"),
               node.dtype("out_type", DType::I32))};
}

Exprs lower_bucketize(NodeContext& node) {
  const Expr x = node.input(0);
  const std::vector<double> boundaries(std::from_range, node.attribute("boundaries").floats);
  require(std::ranges::is_sorted(boundaries), "its boundaries are not sorted");
  const DType compared = x.dtype() == DType::F64 ? DType::F64 : DType::F32;
  const Expr sorted = constant(node.graph(), {compared, {std::ssize(boundaries)}}, boundaries);
  return {reshape(cast(search(sorted, flattened(cast(x, compared)), true), DType::I32), x.shape())};
}

/// Each element moved `distance` places on in the last dimension.
Expr delayed(Expr x, Int distance, double fill) {
  const Int last = x.rank() - 1;
  return pad_along(slice_along(x, last, 0, x.shape()[last] - distance), last, distance, 0, fill);
}

Expr running_sum(Expr x) {
  return linearly(x, [](Expr part) { return make(Scan{.reduction = Reduction::Sum}, {part}); });
}
Expr running_product(Expr x) { return make(Scan{.reduction = Reduction::Product}, {x}); }

/// Each round doubles the run that an element stands for. No one shift would keep all the
/// exponentials of a row in range.
Expr running_log_sum(Expr x) {
  for (Int distance = 1; distance < x.shape().back(); distance *= 2) {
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
    if (node.flag("exclusive") && rows.count() > 0) rows = delayed(rows, 1, start);
    return {swapped(reversed(accumulate(rows), backwards), axis, -1)};
  };
}

}  // namespace

OpFamily ordering_ops() {
  return {"Sorting, searching and running totals",
          {
              {{"TopK", "TopKV2"}, lower_top_k},
              {{"NthElement"}, lower_nth_element},
              {{"InTopK", "InTopKV2"}, lower_in_top_k},
              {{"LowerBound", "UpperBound"}, lower_bound_search},
              {{"Bucketize"}, lower_bucketize},
              {{"Cumsum"}, cumulative(running_sum, 0)},
              {{"Cumprod"}, cumulative(running_product, 1)},
              {{"CumulativeLogsumexp"}, cumulative(running_log_sum, -kInfinity)},
          }};
}

}  // namespace tfc::tf
