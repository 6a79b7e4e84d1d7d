// The shape rules and the traits of the ops on segments, and of the beam search.

#include "schema/rules/rules.hpp"
#include "support/failure.hpp"

namespace tfc::rules {
namespace {

/// The width of a matrix of entries.
Dim entry_width(const SymbolicType& values) {
  require(values.rank() == 2, "its values must be a matrix");
  return values.shape[1];
}

void expect_update(Update update, DType dtype) {
  const bool can_compute = dtype == DType::F32 || dtype == DType::F64 || dtype == DType::I64;
  require(update == Update::Replace || (update <= Update::MAX && can_compute),
          "{} has no such update", name_of(dtype));
}

void expect_one_or(const SymbolicType& type, DType dtype, Dim count) {
  expect_type(type, {dtype, {type.count().is(1) ? 1 : count}});
}

Traits segment_traits(AxisRule axes, FlopRule flops) {
  return {Action::kRegroups,
          Fails::kOnAnyDtype,
          Layouts::kUnrelated,
          OnReduced::kNeedsFloats,
          axes,
          flops,
          kSegmentOps};
}

}  // namespace

Results rule(const SegmentPlaces& op, Operands in) {
  expect_count(in, 1);
  expect_vector(in[0], DType::I64);
  return {{DType::I64, {op.count}}};
}

Traits traits(const SegmentPlaces& /*op*/) {
  return segment_traits(keeps_segments_of_first<1>, no_flops);
}

Results rule(const SegmentRepeat& op, Operands in) {
  expect_count(in, 2);
  const Dim width = entry_width(in[0]);
  expect_type(in[1], {DType::I64, {in[0].shape[0]}});
  return {{in[0].dtype, {op.count, width}}};
}

Traits traits(const SegmentRepeat& /*op*/) {
  return segment_traits(keeps_segments_of_first<2>, no_flops);
}

Results rule(const SegmentGather& /*op*/, Operands in) {
  expect_count(in, 4);
  const Dim width = entry_width(in[0]);
  expect_vector(in[1], DType::I64);
  expect_vector(in[2], DType::I64);
  expect_type(in[3], in[1]);
  return {{in[0].dtype, {in[2].count(), width}}};
}

Traits traits(const SegmentGather& /*op*/) {
  return segment_traits(keeps_segments_of_first<4>, no_flops);
}

Results rule(const SegmentScatter& op, Operands in) {
  expect_count(in, in.size() > 4 ? 5 : 4);
  const Dim width = entry_width(in[0]);
  expect_update(op.update, in[0].dtype);
  expect_vector(in[1], DType::I64);
  expect_one_or(in[2], DType::I64, in[1].count());
  expect_one_or(in[3], in[0].dtype, width);
  if (in.size() > 4) expect_type(in[4], {DType::I64, {in[0].shape[0]}});
  return {{in[0].dtype, {op.count, width}}};
}

Traits traits(const SegmentScatter& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& /*self*/, const OperandAxis& from) {
    constexpr Int kFill = 3;
    return from.kept_if(from.axis == 0 && from.operand != kFill);
  };
  return segment_traits(kAxes, flops_per_operand<1>);
}

Results rule(const SegmentReduce& op, Operands in) {
  expect_count(in, in.size() > 3 ? 4 : 3);
  const Dim width = entry_width(in[0]);
  require(op.update != Update::Replace, "replacing is no reduction");
  expect_update(op.update, in[0].dtype);
  expect_vector(in[1], DType::I64);
  expect_type(in[2], {in[0].dtype, {1}});
  if (in.size() > 3) expect_vector(in[3], DType::I64);
  return {{in[0].dtype, {in[1].count(), width}}};
}

Traits traits(const SegmentReduce& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& /*self*/, const OperandAxis& from) {
    const Int entries = from.operands.size() > 3 ? 3 : 0;
    return from.kept_if(from.axis == 0 && (from.operand == entries || from.operand == 1));
  };
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types /*out*/) {
    return in.size() > 3 ? flops_for_each(in[3], in[0].shape[1]) : flops_for_each(in[0], 1);
  };
  return segment_traits(kAxes, kFlops);
}

Results rule(const BeamSearch& op, Operands in) {
  constexpr Int kWidestBeam = Int{1} << 16;
  expect_count(in, 2);
  require(in[0].rank() == 3 && (in[0].dtype == DType::F32 || in[0].dtype == DType::F64) &&
              may_be_at_most(1, in[0].shape[2]),
          "its scores must be float32 or float64, of rank 3, with a class for the blank");
  const Dim batch = in[0].shape[0];
  expect_type(in[1], {DType::I64, {batch}});
  require(within(op.width, 1, kWidestBeam) && within(op.paths, 1, op.width),
          "its beam must have from 1 to {} places, and one for each path", kWidestBeam);
  check_type({DType::I64, {op.width, in[0].shape[1]}});
  check_type({DType::I64, {op.width, in[0].shape[2]}});
  return {{DType::I64, {batch, op.paths, in[0].shape[1]}},
          {DType::I64, {batch, op.paths}},
          {in[0].dtype, {batch, op.paths}}};
}

Traits traits(const BeamSearch& /*op*/) {
  constexpr FlopRule kFlops = [](const Op& self, Types in, Types /*out*/) {
    return flops_for_each(in[0], self.as<BeamSearch>()->width);
  };
  return {Action::kComputes,   Fails::kOnAnyDtype,
          Layouts::kUnrelated, OnReduced::kNeedsFloats,
          keeps_first_axis,    kFlops,
          kBeamSearchOp};
}

}  // namespace tfc::rules
