// The shape rules and the traits of the ops that compute, other than windows and matrix products.

#include <algorithm>
#include <array>
#include <bit>

#include "schema/functions.hpp"
#include "schema/rules/rules.hpp"
#include "support/failure.hpp"

namespace tfc::rules {
namespace {

/// The rule of ops that work along the last dimension of `count` operands of one type.
Results rule_of_rows(Operands in, Int count) {
  expect_floats(in, count);
  require(in[0].rank() > 0, "the operand must not be a scalar");
  for (const SymbolicType& type : in) expect_type(type, in[0]);
  return {in[0]};
}

Int bits_in(Int length) { return std::bit_width(static_cast<std::uint64_t>(length)); }

}  // namespace

Results rule(const Elementwise& op, Operands in) {
  require(op.function <= Function::MAX, "unknown function");
  const FunctionSignature signature = signature_of(op.function);
  expect_count(in, signature.arity);
  const bool selects = op.function == Function::Select;
  require(!selects || in[0].dtype == DType::Bool, "the condition must be bool");
  expect_one_dtype(in.subspan(selects ? 1 : 0));
  SymbolicType result = in.back();
  require(signature.accepts(result.dtype), "{} is not defined for {}",
          EnumNameFunction(op.function), name_of(result.dtype));
  for (const SymbolicType& type : in) result.shape = broadcast_shapes(type.shape, result.shape);
  if (signature.gives_bool) result.dtype = DType::Bool;
  if (op.function == Function::Cast) result.dtype = op.dtype;
  if (op.function == Function::Quantize) {
    require(result.dtype == DType::F32, "only float32 is quantized");
    result.dtype = op.dtype == DType::I8 ? DType::I8 : DType::U8;
  }
  require(op.function != Function::CheckFinite || result.dtype == DType::F32,
          "only float32 is checked");
  require(op.function != Function::MulAdd || result.dtype == DType::F32,
          "only float32 has a multiply-add");
  require(selects || (result.dtype != DType::C64 && result.dtype != DType::String),
          "a cast cannot give {}", name_of(result.dtype));
  return {result};
}

Traits traits(const Elementwise& op) {
  using enum Function;
  const bool divides =
      std::ranges::contains(std::array{Div, FloorDiv, Mod, FloorMod, Pow}, op.function);
  const Fails fails = op.function == CheckFinite ? Fails::kOnAnyDtype
                      : divides                  ? Fails::kOnIntegers
                                                 : Fails::kNever;
  const std::string_view feature = op.function == CheckFinite              ? kCheckFiniteOp
                                   : op.function == Quantize               ? kInt8Ops
                                   : op.function == MulAdd                 ? kMultiplyAddOp
                                   : op.function == Swish && op.alpha != 0 ? kRoughSwish
                                                                           : kNoFeature;
  return {Action::kComputes,   fails,  Layouts::kAllAlike, OnReduced::kWidens, keeps_every_axis,
          flops_per_result<1>, feature};
}

Results rule(const Lrn& op, Operands in) {
  require(within(op.radius, 0, kMaxAttribute), "the radius must not be negative");
  return Results(op.norms ? 2 : 1, rule_of_rows(in, 1)[0]);  // NOLINT(*-braced-init-list)
}

Traits traits(const Lrn& /*op*/) {
  return {Action::kComputes, Fails::kNever,       Layouts::kImages, OnReduced::kNeedsFloats,
          keeps_first_axis,  flops_per_result<1>, kNoFeature};
}

Results rule(const LrnGradient& op, Operands in) {
  require(within(op.radius, 0, kMaxAttribute), "the radius must not be negative");
  return rule_of_rows(in, 4);
}

Traits traits(const LrnGradient& /*op*/) {
  return {Action::kComputes,
          Fails::kNever,
          Layouts::kOperandsAlike,
          OnReduced::kNeedsFloats,
          keeps_first_axis,
          flops_per_result<1>,
          kNoFeature};
}

Results rule(const Softmax& /*op*/, Operands in) { return rule_of_rows(in, 1); }

Traits traits(const Softmax& /*op*/) {
  return {
      Action::kComputes,       Fails::kNever,       Layouts::kUnrelated, OnReduced::kNeedsFloats,
      keeps_all_but_last_axis, flops_per_result<1>, kNoFeature};
}

Results rule(const Normalize& op, Operands in) {
  Results results = rule_of_rows(in, 1);
  require(op.groups == 0 || (within(op.groups, 1, kMaxElements) && in[0].rank() >= 2 &&
                             may_equal(in[0].shape.back() % op.groups, 0)),
          "the channels of {} do not divide into {} groups", in[0].shape, op.groups);
  require(op.groups == 0 || !op.skips_mean, "an RMS norm has no groups");
  return results;
}

Traits traits(const Normalize& op) {
  return {Action::kComputes,
          Fails::kOnSizes,
          Layouts::kUnrelated,
          OnReduced::kNeedsFloats,
          op.groups == 0 ? keeps_all_but_last_axis : keeps_first_axis,
          flops_per_result<1>,
          op.skips_mean    ? kRmsNorm
          : op.groups == 0 ? kNoFeature
                           : kNormalizeGroups};
}

Results rule(const Reduce& op, Operands in) {
  expect_count(in, 1);
  require(op.reduction <= Reduction::MAX, "unknown reduction");
  expect_distinct_dims(op.axes, in[0]);
  SymbolicType result{mean_dtype(op.sums, op.reduction == Reduction::Mean, in[0].dtype),
                      in[0].shape};
  for (const Int axis : op.axes) result.shape[axis] = 1;
  return {result};
}

Traits traits(const Reduce& op) {
  constexpr AxisRule kAxes = [](const Op& self, const OperandAxis& from) -> std::optional<Int> {
    return from.kept_if(!std::ranges::contains(self.as<Reduce>()->axes, from.axis));
  };
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types /*out*/) {
    return flops_for_each(in[0], 1);
  };
  return {Action::kComputes,
          Fails::kNever,
          Layouts::kResultLikeOperands,
          op.reduction == Reduction::Mean ? OnReduced::kAverages : OnReduced::kNeedsFloats,
          kAxes,
          kFlops,
          kNoFeature};
}

Results rule(const Resize& op, Operands in) {
  expect_count(in, 1);
  require(op.interpolation <= Interpolation::MAX && op.sampling <= Sampling::MAX &&
              (op.sampling != Sampling::Antialiased || op.interpolation > Interpolation::Area),
          "unknown kind of resizing");
  const Dims& image = in[0].shape;
  require(image.size() == 4 &&
              std::ranges::min(Dims{image[1], image[2], op.height, op.width}.most()) > 0,
          "resizing needs a 4-D image and positive sizes");
  if (op.interpolation != Interpolation::Nearest) expect_type(in[0], {DType::F32, image});
  return {{in[0].dtype, {image[0], op.height, op.width, image[3]}}};
}

Traits traits(const Resize& op) {
  return {Action::kComputes,
          Fails::kOnSizes,
          Layouts::kResultLikeOperands,
          op.interpolation == Interpolation::Nearest ? OnReduced::kPicks : OnReduced::kWidens,
          keeps_first_axis,
          flops_per_result<1>,
          op.is_filtered() ? kFilteredResize : kNoFeature};
}

Results rule(const Resample& op, Operands in) {
  expect_count(in, 1);
  const Dims& image = in[0].shape;
  require(image.size() == 4 && in[0].dtype == DType::F32 && !op.row_taps.empty() &&
              !op.column_taps.empty() && !image[1].varies() && !image[2].varies(),
          "resampling needs a 4-D float32 image and fixed, positive sizes");
  std::span rest(op.taps);
  const auto take = [&](const Ints& counts, Dim extent) {
    for (const Int count : counts) {
      require(within(count, 1, std::ssize(rest)), "a row or a column lacks taps");
      for (const StoredTap& tap : rest.first(count))
        require(within(tap.source(), 0, extent - 1), "a tap lies outside the image");
      rest = rest.subspan(count);
    }
  };
  take(op.row_taps, image[1]);
  take(op.column_taps, image[2]);
  return {{DType::F32, {image[0], std::ssize(op.row_taps), std::ssize(op.column_taps), image[3]}}};
}

Traits traits(const Resample& /*op*/) {
  constexpr FlopRule kFlops = [](const Op& self, Types /*in*/, Types out) {
    const Int taps = std::ssize(self.as<Resample>()->taps);
    return flops_for_each(out[0], 2 * ceil_div(taps, out[0].shape[1]));
  };
  return {Action::kComputes, Fails::kNever, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          keeps_first_axis,  kFlops,        kResampleOp};
}

Results rule(const Sort& op, Operands in) {
  expect_count(in, 1);
  require(in[0].rank() > 0 && within(in[0].shape.back(), 0, kMaxAttribute) &&
              within(op.count, 0, in[0].shape.back()),
          "cannot take {} values from the last dimension of {}", op.count, in[0].shape);
  Dims shape(in[0].shape.begin(), in[0].shape.end() - 1);
  shape.push_back(op.count);
  return {{DType::I32, shape}};
}

Traits traits(const Sort& /*op*/) {
  return {Action::kComputes,       Fails::kOnSizes, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          keeps_all_but_last_axis, no_flops,        kNoFeature};
}

Results rule(const Scan& op, Operands in) {
  expect_count(in, 1);
  require(
      (op.reduction == Reduction::Sum || op.reduction == Reduction::Product) && in[0].rank() > 0,
      "unknown kind of scan");
  return {in[0]};
}

Traits traits(const Scan& /*op*/) {
  return {
      Action::kComputes,       Fails::kNever,       Layouts::kUnrelated, OnReduced::kNeedsFloats,
      keeps_all_but_last_axis, flops_per_result<1>, kNoFeature};
}

Results rule(const Search& /*op*/, Operands in) {
  expect_numbers(in, 2);
  require(in[0].rank() > 0 && in[0].rank() == in[1].rank() &&
              std::equal(in[0].shape.begin(), in[0].shape.end() - 1, in[1].shape.begin()),
          "it needs a sorted row for each row of values");
  return {{DType::I64, in[1].shape}};
}

Traits traits(const Search& /*op*/) {
  // Each value is sought by itself.
  constexpr AxisRule kAxes = [](const Op& /*self*/, const OperandAxis& from) {
    return from.kept_if(from.operand == 1 || from.axis < from.last());
  };
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types out) {
    return flops_for_each(out[0], bits_in(in[0].shape.back()));
  };
  return {
      Action::kComputes, Fails::kNever, Layouts::kUnrelated, OnReduced::kNeedsFloats, kAxes, kFlops,
      kSearchOp};
}

Results rule(const Philox& /*op*/, Operands in) {
  expect_count(in, 2);
  expect_type(in[0], {DType::U32, {6}});
  expect_type(in[1], {DType::I64, {in[1].count()}});
  return {{DType::U32, {in[1].count() * 4}}};
}

Traits traits(const Philox& /*op*/) {
  return {Action::kComputes,
          Fails::kNever,
          Layouts::kUnrelated,
          OnReduced::kNeedsFloats,
          mixes_every_axis,
          flops_per_result<10>,
          kPhiloxOp};
}

Results rule(const HashDigits& op, Operands in) {
  expect_count(in, 1);
  expect_type(in[0], {DType::I64, in[0].shape});
  require(op.key.empty() || op.key.size() == 2, "a key has two words");
  return {{DType::U64, in[0].shape}};
}

Traits traits(const HashDigits& /*op*/) {
  return {Action::kComputes, Fails::kNever,        Layouts::kUnrelated, OnReduced::kNeedsFloats,
          keeps_every_axis,  flops_per_result<10>, kHashDigitsOp};
}

Results rule(const LinearAlgebra& op, Operands in) {
  const bool solves = op.kind == Algebra::Solve || op.kind == Algebra::SolveLower;
  require(op.kind <= Algebra::MAX, "unknown kind of linear algebra");
  expect_count(in, solves ? 2 : 1);
  require(in[0].rank() == 3 && in.back().rank() == 3, "it takes batches of matrices");
  const auto [batch, rows] = std::pair(in[0].shape[0], in[0].shape[1]);
  expect_type(in[0], {DType::F64, {batch, rows, rows}});
  expect_type(in.back(), {DType::F64, {batch, rows, in.back().shape[2]}});
  return {op.kind == Algebra::Determinant ? SymbolicType{DType::F64, {batch, 2}} : in.back()};
}

Traits traits(const LinearAlgebra& /*op*/) {
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types out) {
    return flops_for_each(in[0], in[0].shape[1]) + flops_for_each(out[0], in[0].shape[1]);
  };
  return {Action::kComputes,       Fails::kOnAnyDtype, Layouts::kUnrelated,
          OnReduced::kNeedsFloats, keeps_first_axis,   kFlops,
          kLinearAlgebraOp};
}

Results rule(const Fourier& /*op*/, Operands in) {
  expect_floats(in, 1);
  require(in[0].rank() >= 2 && in[0].shape.back().is(2), "the operand must hold pairs");
  return {in[0]};
}

Traits traits(const Fourier& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& /*self*/, const OperandAxis& from) -> std::optional<Int> {
    return from.kept_if(from.axis < from.last() - 1);
  };
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types /*in*/, Types out) {
    return flops_for_each(out[0], 3 * bits_in(out[0].shape.end()[-2]));
  };
  return {
      Action::kComputes, Fails::kNever, Layouts::kUnrelated, OnReduced::kNeedsFloats, kAxes, kFlops,
      kNoFeature};
}

Results rule(const Suppress& op, Operands in) {
  expect_floats(in, 3);
  const Dims& scores = in[1].shape;
  require(scores.size() == 2 && within(scores[1], 0, kMaxAttribute),
          "the scores have the wrong shape");
  expect_type(in[0], {DType::F32, {scores[0], scores[1], 4}});
  expect_type(in[2], {DType::F32, {3}});
  return {{DType::I32, {scores[0], op.count}}, {DType::F32, {scores[0], op.count}}};
}

Traits traits(const Suppress& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& /*self*/, const OperandAxis& from) -> std::optional<Int> {
    return from.kept_if(from.operand < 2 && from.axis == 0);
  };
  return {Action::kComputes, Fails::kNever, Layouts::kUnrelated, OnReduced::kNeedsFloats, kAxes,
          no_flops,          kNoFeature};
}

}  // namespace tfc::rules
