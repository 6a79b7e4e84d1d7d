// Ops that combine the rows of a tensor that have one id.

#include "compiler/build/layers/segments.hpp"
#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// What a segment's total is divided by.
enum class Divisor : std::uint8_t { kNothing, kCount, kRootOfCount };

/// What tells the number of segments.
enum class SegmentCount : std::uint8_t { kLastId, kInput };

/// The partition that the ids are of, if its rows are the segments and can be combined as such.
std::optional<Partition> partition_for(NodeContext& node, Expr data, Expr ids,
                                       std::optional<Dim> count) {
  const std::optional<Partition> partition = partition_of_row_ids(node.scope(), ids);
  if (!partition || ids.rank() != 1 || !can_update_rows(data.dtype())) return std::nullopt;
  // Without a count, empty rows at the end would be left out.
  const bool fits =
      count ? *count == partition->rows() : range_of(node.scope(), partition->lengths).least >= 1;
  return fits ? partition : std::nullopt;
}

Lowering unsorted_segments(Update update) {
  return [update](NodeContext& node) -> Exprs {
    const Expr data = node.input(0);
    const Dim count = node.size(2);
    if (const auto partition = partition_for(node, data, node.indices(1), count))
      return {reduced_rows(data, *partition, update, start_of(data, update, finite_limit))};
    return {combine_segments(data, node.indices(1), count, update, finite_limit)};
  };
}

/// Each segment's combination, and how many rows it has.
std::pair<Expr, Expr> totals_and_sizes(NodeContext& node, Expr data, Expr ids,
                                       std::optional<Dim> count, Update update) {
  if (const auto partition = partition_for(node, data, ids, count))
    return {reduced_rows(data, *partition, update, start_of(data, update)), partition->lengths};
  check_all(less_equal(delayed(ids, 1, 0), ids),
            "its segment ids are out of range or out of order");
  if (!count) count = measured_size(node.scope(), greatest_in(ids, -1) + 1);
  return {combine_segments(data, ids, *count, update),
          combine_segments(filled(ids, ids.shape(), 1), ids, *count, Update::Add)};
}

/// Without a `count`, the last id tells it.
Expr sorted_segments(NodeContext& node, Expr data, Expr ids, std::optional<Dim> count,
                     Update update, Divisor divisor) {
  expect_rank(ids, 1, "segment ids");
  const auto [result, counts] = totals_and_sizes(node, data, ids, count, update);
  const Expr sizes = reshape(counts, joined(counts.shape(), Dims(result.rank() - 1, 1)));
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
  return {sorted_segments(node, gather_entries(node.scope(), node.input(0), node.input(1)),
                          node.indices(2), is_counted ? std::optional(node.size(3)) : std::nullopt,
                          Update::Add, divisor)};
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
