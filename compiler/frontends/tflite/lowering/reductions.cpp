// Reductions, normalizations, and the other ops that read along a dimension.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

/// An axis may be named twice.
Exprs lower_reduction(OperatorContext& op, Reduction reduction) {
  const Expr x = op.input(0);
  std::set<Int> distinct;
  // A scalar has nothing to reduce, whatever the axes.
  for (const Int axis : x.rank() > 0 ? op.known_ints(1) : Ints())
    distinct.insert(dimension_of(axis, x.rank()));
  const Ints axes(std::from_range, distinct);
  // LiteRT sums narrow integers in more bits before it divides.
  const bool widens = reduction == Reduction::Mean && is_integer(x.dtype());
  const Expr result = reduce(widens ? cast(x, DType::I64) : x, reduction, axes);
  return {op.flag("keep_dims") ? result : without_dims(result, axes)};
}

Exprs lower_arg_extreme(OperatorContext& op, const char* tensorflow_op) {
  return op.call(tensorflow_op, op.inputs(), {{"output_type", tf::of_dtype(op.output_dtype())}});
}

Exprs lower_softmax(OperatorContext& op) {
  const float beta = op.number("beta");
  return op.call("Softmax", {beta == 1 ? op.input(0) : op.input(0) * beta});
}

Exprs lower_l2_normalization(OperatorContext& op) {
  constexpr double kLeastNorm = 1e-6;
  require(op.integer("activation") == 0, "LiteRT applies no activation here");
  const Expr x = op.input(0);
  const Expr squares =
      reduce(apply(Function::Square, {x}), Reduction::Sum, {dimension_of(-1, x.rank())});
  return {x / maximum(apply(Function::Sqrt, {squares}), kLeastNorm)};
}

Exprs lower_top_k(OperatorContext& op) {
  return op.call("TopKV2", {op.input(0), reshape(cast(op.input(1), DType::I32), {})});
}

}  // namespace

OpFamily reduction_ops() {
  using enum Option::Kind;
  using enum Reading;
  const std::vector<Option> keeps = {{kBool, "keep_dims"}};
  std::vector<OpRow> rows = {
      {"SUM", with(lower_reduction, Reduction::Sum), keeps},
      {"MEAN", with(lower_reduction, Reduction::Mean), keeps},
      {"REDUCE_PROD", with(lower_reduction, Reduction::Product), keeps},
      {"REDUCE_MAX", with(lower_reduction, Reduction::Max), keeps},
      {"REDUCE_MIN", with(lower_reduction, Reduction::Min), keeps},
      {"REDUCE_ANY", with(lower_reduction, Reduction::Max), keeps},
      {"REDUCE_ALL", with(lower_reduction, Reduction::Min), keeps},
      {"ARG_MAX", with(lower_arg_extreme, "ArgMax"), {kIgnoredOption}},
      {"ARG_MIN", with(lower_arg_extreme, "ArgMin"), {kIgnoredOption}},
      {"CUMSUM", same_as("Cumsum"), {{kBool, "exclusive"}, {kBool, "reverse"}}},
      {"SOFTMAX", lower_softmax, {{kFloat, "beta"}}},
      {"LOG_SOFTMAX", same_as("LogSoftmax")},
      {"L2_NORMALIZATION", lower_l2_normalization, {kActivationOption}},
      {"LOCAL_RESPONSE_NORMALIZATION",
       same_as("LRN"),
       {{kInt, "depth_radius"}, {kFloat, "bias"}, {kFloat, "alpha"}, {kFloat, "beta"}}},
      {"TOPK_V2", lower_top_k},
      {"UNIQUE", same_as("Unique"), {kIgnoredOption}, kIntegers},
      {"WHERE", same_as("Where"), {}, kIntegers},
      {"BUCKETIZE", same_as("Bucketize"), {{kFloats, "boundaries"}}},
      {"SEGMENT_SUM", same_as("SegmentSum")},
      {"UNSORTED_SEGMENT_SUM", same_as("UnsortedSegmentSum")},
      {"UNSORTED_SEGMENT_PROD", same_as("UnsortedSegmentProd")},
      {"UNSORTED_SEGMENT_MAX", same_as("UnsortedSegmentMax")},
      {"UNSORTED_SEGMENT_MIN", same_as("UnsortedSegmentMin")},
      {"RFFT2D", same_as("RFFT2D")},
  };
  return {.title = "Along dimensions", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
