// Ops that combine the rows of a tensor that have one id.

#include "compiler/build/layers/segments.hpp"
#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Lowering unsorted_segments(Update update) {
  return [update](NodeContext& node) -> Exprs {
    return {combine_segments(node.input(0), node.indices(1), node.size(2), update, finite_limit)};
  };
}

/// Without a `count`, the last id tells it. The name of the op says how to average.
Expr sorted_segments(NodeContext& node, Expr data, Expr ids, std::optional<Size> count,
                     Update update) {
  expect_rank(ids, 1, "segment ids");
  check_all(less_equal(delayed(ids, 1, 0), ids),
            "its segment ids are out of range or out of order");
  if (!count) count = measured_size(node.scope(), greatest_in(ids, -1) + 1);
  const Expr result = combine_segments(data, ids, *count, update);
  const Expr sizes =
      reshape(combine_segments(filled(ids, ids.shape(), 1), ids, *count, Update::Add),
              joined({*count}, Shape(result.rank() - 1, 1)));
  const Expr divisors = convert(maximum(sizes, 1), result.dtype());
  if (node.op().contains("Mean")) return compute(Function::Div, {result, divisors});
  if (node.op().contains("SqrtN")) return result / apply(Function::Sqrt, {divisors});
  // Here the extreme of an empty segment is 0.
  return update == Update::Max || update == Update::Min ? select(equal(sizes, 0), 0, result)
                                                        : result;
}

Lowering of_all_rows(Update update) {
  return [update](NodeContext& node) -> Exprs {
    return {sorted_segments(node, node.input(0), node.indices(1), std::nullopt, update)};
  };
}

Exprs lower_of_picked_rows(NodeContext& node) {
  node.ignore({"sparse_gradient"});
  const bool is_counted = node.op().ends_with("NumSegments");
  return {sorted_segments(node, gather(node.input(0), node.input(1)), node.indices(2),
                          is_counted ? std::optional(node.size(3)) : std::nullopt, Update::Add)};
}

}  // namespace

OpFamily segment_ops() {
  using enum Update;
  return {"Segments", all_following_sizes({
                          {{"UnsortedSegmentSum"}, unsorted_segments(Add)},
                          {{"UnsortedSegmentProd"}, unsorted_segments(Multiply)},
                          {{"UnsortedSegmentMax"}, unsorted_segments(Max)},
                          {{"UnsortedSegmentMin"}, unsorted_segments(Min)},
                          {{"SegmentSum", "SegmentMean"}, of_all_rows(Add)},
                          {{"SegmentProd"}, of_all_rows(Multiply)},
                          {{"SegmentMax"}, of_all_rows(Max)},
                          {{"SegmentMin"}, of_all_rows(Min)},
                          {{"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN",
                            "SparseSegmentSumWithNumSegments", "SparseSegmentMeanWithNumSegments",
                            "SparseSegmentSqrtNWithNumSegments"},
                           lower_of_picked_rows},
                      })};
}

}  // namespace tfc::tf
