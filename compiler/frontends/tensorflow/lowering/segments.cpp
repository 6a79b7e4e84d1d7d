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

/// What a segment's total is divided by.
enum class Divisor : std::uint8_t { kNothing, kCount, kRootOfCount };

/// What tells the number of segments.
enum class SegmentCount : std::uint8_t { kLastId, kInput };

Lowering unsorted_segments(Update update) {
  return [update](NodeContext& node) -> Exprs {
    return {combine_segments(node.input(0), node.indices(1), node.size(2), update, finite_limit)};
  };
}

/// Without a `count`, the last id tells it.
Expr sorted_segments(NodeContext& node, Expr data, Expr ids, std::optional<Dim> count,
                     Update update, Divisor divisor) {
  expect_rank(ids, 1, "segment ids");
  check_all(less_equal(delayed(ids, 1, 0), ids),
            "its segment ids are out of range or out of order");
  if (!count) count = measured_size(node.scope(), greatest_in(ids, -1) + 1);
  const Expr result = combine_segments(data, ids, *count, update);
  const Expr sizes =
      reshape(combine_segments(filled(ids, ids.shape(), 1), ids, *count, Update::Add),
              joined({*count}, Dims(result.rank() - 1, 1)));
  const Expr divisors = convert(maximum(sizes, 1), result.dtype());
  if (divisor == Divisor::kCount) return compute(Function::Div, {result, divisors});
  if (divisor == Divisor::kRootOfCount) return result / apply(Function::Sqrt, {divisors});
  // Here the extreme of an empty segment is 0.
  return update == Update::Max || update == Update::Min ? select(equal(sizes, 0), 0, result)
                                                        : result;
}

Exprs lower_of_all_rows(NodeContext& node, Update update, Divisor divisor) {
  return {sorted_segments(node, node.input(0), node.indices(1), std::nullopt, update, divisor)};
}

Exprs lower_of_picked_rows(NodeContext& node, Divisor divisor, SegmentCount count) {
  const bool is_counted = count == SegmentCount::kInput;
  return {sorted_segments(node, gather(node.input(0), node.input(1)), node.indices(2),
                          is_counted ? std::optional(node.size(3)) : std::nullopt, Update::Add,
                          divisor)};
}

}  // namespace

OpFamily segment_ops() {
  using enum Update;
  std::vector<OpRow> rows = {
      {{"UnsortedSegmentSum"}, unsorted_segments(Add), {.ignored = "Tindices Tnumsegments"}},
      {{"UnsortedSegmentProd"}, unsorted_segments(Multiply), {.ignored = "Tindices Tnumsegments"}},
      {{"UnsortedSegmentMax"}, unsorted_segments(Max), {.ignored = "Tindices Tnumsegments"}},
      {{"UnsortedSegmentMin"}, unsorted_segments(Min), {.ignored = "Tindices Tnumsegments"}},
      {{"SegmentSum"}, with(lower_of_all_rows, Add, Divisor::kNothing), {.ignored = "Tindices"}},
      {{"SegmentMean"}, with(lower_of_all_rows, Add, Divisor::kCount), {.ignored = "Tindices"}},
      {{"SegmentProd"},
       with(lower_of_all_rows, Multiply, Divisor::kNothing),
       {.ignored = "Tindices"}},
      {{"SegmentMax"}, with(lower_of_all_rows, Max, Divisor::kNothing), {.ignored = "Tindices"}},
      {{"SegmentMin"}, with(lower_of_all_rows, Min, Divisor::kNothing), {.ignored = "Tindices"}},
      {{"SparseSegmentSum"},
       with(lower_of_picked_rows, Divisor::kNothing, SegmentCount::kLastId),
       {.ignored = "Tidx Tsegmentids sparse_gradient"}},
      {{"SparseSegmentMean"},
       with(lower_of_picked_rows, Divisor::kCount, SegmentCount::kLastId),
       {.ignored = "Tidx Tsegmentids sparse_gradient"}},
      {{"SparseSegmentSqrtN"},
       with(lower_of_picked_rows, Divisor::kRootOfCount, SegmentCount::kLastId),
       {.ignored = "Tidx Tsegmentids sparse_gradient"}},
      {{"SparseSegmentSumWithNumSegments"},
       with(lower_of_picked_rows, Divisor::kNothing, SegmentCount::kInput),
       {.ignored = "Tidx Tnumsegments Tsegmentids sparse_gradient"}},
      {{"SparseSegmentMeanWithNumSegments"},
       with(lower_of_picked_rows, Divisor::kCount, SegmentCount::kInput),
       {.ignored = "Tidx Tnumsegments Tsegmentids sparse_gradient"}},
      {{"SparseSegmentSqrtNWithNumSegments"},
       with(lower_of_picked_rows, Divisor::kRootOfCount, SegmentCount::kInput),
       {.ignored = "Tidx Tnumsegments Tsegmentids sparse_gradient"}},
  };
  return {.title = "Segments", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
