// The shape rules and the traits of the ops that move elements.

#include <algorithm>

#include "schema/rules/rules.hpp"
#include "support/failure.hpp"

namespace tfc::rules {

Results rule(const Reshape& op, Operands in) {
  expect_count(in, 1);
  const SymbolicType result{in[0].dtype, op.shape};
  check_type(result);
  if (!may_equal(result.count(), in[0].count())) {
    fail("cannot reshape {} to {}", in[0].shape, op.shape);
  }
  return {result};
}

Traits traits(const Reshape& /*op*/) {
  return {Action::kViews,   Fails::kNever, Layouts::kUnrelated, OnReduced::kPicks,
          mixes_every_axis, no_flops,      kNoFeature};
}

Results rule(const Transpose& op, Operands in) {
  expect_count(in, 1);
  expect_one_per_dim(op.order, in[0]);
  expect_distinct_dims(op.order, in[0]);
  return {{in[0].dtype, permuted(in[0].shape, op.order)}};
}

Traits traits(const Transpose& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& self, const OperandAxis& from) -> std::optional<Int> {
    const Ints& order = self.as<Transpose>()->order;
    return std::ranges::find(order, from.axis) - order.begin();
  };
  return {Action::kViews, Fails::kNever, Layouts::kUnrelated, OnReduced::kPicks,
          kAxes,          no_flops,      kNoFeature};
}

Results rule(const Copy& /*op*/, Operands in) {
  expect_count(in, 1);
  return {in[0]};
}

Traits traits(const Copy& /*op*/) {
  return {Action::kMoves,   Fails::kNever, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          keeps_every_axis, no_flops,      kNoFeature};
}

Results rule(const Bitcast& op, Operands in) {
  expect_count(in, 1);
  SymbolicType result{op.dtype, in[0].shape};
  check_type(result);
  require(op.dtype != DType::String && in[0].dtype != DType::String, "strings have no bitcast");
  const Int from = size_of(in[0].dtype);
  const Int to = size_of(op.dtype);
  if (from > to) result.shape.push_back(from / to);
  if (from < to) {
    require(!result.shape.empty() && result.shape.back().is(to / from),
            "the last dimension must be {}", to / from);
    result.shape.pop_back();
  }
  return {result};
}

Traits traits(const Bitcast& /*op*/) {
  return {Action::kReinterprets,
          Fails::kNever,
          Layouts::kResultLikeOperands,
          OnReduced::kNeedsFloats,
          keeps_every_axis,
          no_flops,
          kNoFeature};
}

Results rule(const Slice& op, Operands in) {
  expect_count(in, 1);
  for (const Dims* values : {&op.start, &op.step, &op.shape}) expect_one_per_dim(*values, in[0]);
  for (Int dim = 0; dim < in[0].rank(); ++dim) {
    // What varies may be empty, and then lies nowhere.
    if (op.shape[dim].most() <= 0 ||
        Dims{op.start[dim], op.step[dim], op.shape[dim], in[0].shape[dim]}.varies())
      continue;
    const __int128 last =
        op.start[dim].fixed() + __int128{op.step[dim].fixed()} * (op.shape[dim].fixed() - 1);
    const Int extent = in[0].shape[dim].fixed();
    require(within(op.start[dim], 0, extent - 1) && within(op.step[dim], -extent, extent) &&
                0 <= last && last < extent,
            "the slice lies outside dimension {} of extent {}", dim, extent);
  }
  return {{in[0].dtype, op.shape}};
}

Traits traits(const Slice& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& self, const OperandAxis& from) -> std::optional<Int> {
    const Slice& part = *self.as<Slice>();
    return from.kept_if(part.start[from.axis].is(0) && part.step[from.axis].is(1));
  };
  return {Action::kMoves, Fails::kOnSizes, Layouts::kResultLikeOperands, OnReduced::kPicks, kAxes,
          no_flops,       kNoFeature};
}

Results rule(const Concat& op, Operands in) {
  require(!in.empty(), "nothing to concatenate");
  expect_one_dtype(in);
  expect_distinct_dims({op.axis}, in[0]);
  SymbolicType result = in[0];
  for (const SymbolicType& part : in.subspan(1)) {
    Dims rest = part.shape;
    if (part.rank() == result.rank()) rest[op.axis] = result.shape[op.axis];
    if (rest != result.shape) {
      fail("cannot concatenate {} and {} along dimension {}", in[0].shape, part.shape, op.axis);
    }
    result.shape[op.axis] += part.shape[op.axis];
    check_type(result);
  }
  return {result};
}

Traits traits(const Concat& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& self, const OperandAxis& from) -> std::optional<Int> {
    return from.kept_if(from.axis != self.as<Concat>()->axis);
  };
  return {Action::kMoves, Fails::kNever, Layouts::kAllAlike, OnReduced::kPicks,
          kAxes,          no_flops,      kNoFeature};
}

Results rule(const Pad& op, Operands in) {
  require(op.mode <= PadMode::MAX, "unknown padding mode");
  const bool mirrors = op.mode != PadMode::Constant;
  expect_count(in, mirrors ? 1 : 2);
  expect_one_dtype(in);
  require(mirrors || in[1].count().is(1), "the padding value must be a scalar");
  for (const Dims& cells : {op.before, op.after, Dims(op.interior)})
    expect_one_per_dim(cells, in[0]);
  // Each mirrored dimension triples the copies.
  constexpr Int kMostMirrored = 6;
  Int padded = 0;
  SymbolicType result = in[0];
  for (Int dim = 0; dim < result.rank(); ++dim) {
    if (!op.before[dim].is(0) || !op.after[dim].is(0)) ++padded;
    require(!mirrors || padded <= kMostMirrored, "at most {} dimensions can be mirrored",
            kMostMirrored);
    const Dim extent = in[0].shape[dim];
    const Dim gaps = greatest_of(extent - 1, 0);
    const Dim most = !mirrors ? Dim(kMaxAttribute) : op.mode == PadMode::Reflect ? gaps : extent;
    require(within(op.before[dim], 0, most) && within(op.after[dim], 0, most) &&
                within(op.interior[dim], 0, mirrors ? 0 : kMaxElements / (gaps.most() + 1)),
            "the padding of dimension {} must be between 0 and {}", dim, most.most());
    result.shape[dim] = extent + op.before[dim] + op.after[dim] + gaps * op.interior[dim];
  }
  return {result};
}

Traits traits(const Pad& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& self, const OperandAxis& from) -> std::optional<Int> {
    const Pad& pad = *self.as<Pad>();
    return from.kept_if(pad.before[from.axis].is(0) && pad.after[from.axis].is(0) &&
                        pad.interior[from.axis] == 0);
  };
  return {Action::kMoves, Fails::kOnSizes, Layouts::kResultLikeOperands, OnReduced::kPicks, kAxes,
          no_flops,       kNoFeature};
}

Results rule(const Gather& op, Operands in) {
  expect_count(in, 2);
  const auto& [table, indices] = std::tie(in[0].shape, in[1].shape);
  require(is_integer(in[1].dtype), "indices must be integers");
  expect_distinct_dims({op.axis}, in[0]);
  require(within(op.batch_dims, 0, std::min(op.axis, in[1].rank())) &&
              std::equal(table.begin(), table.begin() + op.batch_dims, indices.begin()),
          "the batch dimensions of the table and the indices differ");
  Dims shape(table.begin(), table.begin() + op.axis);
  shape.insert(shape.end(), indices.begin() + op.batch_dims, indices.end());
  shape.insert(shape.end(), table.begin() + op.axis + 1, table.end());
  return {{in[0].dtype, shape}};
}

Traits traits(const Gather& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& self, const OperandAxis& from) -> std::optional<Int> {
    const Gather& gather = *self.as<Gather>();
    if (from.operand == 1)
      return from.axis + (from.axis < gather.batch_dims ? 0 : gather.axis - gather.batch_dims);
    if (from.axis <= gather.axis) return from.kept_if(from.axis < gather.axis);
    return from.axis + from.operands[1].rank() - gather.batch_dims - 1;
  };
  return {Action::kMoves, Fails::kOnAnyDtype, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          kAxes,          no_flops,           kNoFeature};
}

Results rule(const Scatter& op, Operands in) {
  expect_count(in, 3);
  require(op.update <= Update::MAX && in[0].rank() == 2, "unknown kind of scatter");
  require(is_integer(in[1].dtype) && in[1].rank() == 1, "indices must be integers");
  expect_type(in[2], {in[0].dtype, {in[1].count(), in[0].shape[1]}});
  return {in[0]};
}

Traits traits(const Scatter& op) {
  constexpr AxisRule kAxes = [](const Op& /*self*/, const OperandAxis& from) -> std::optional<Int> {
    return from.kept_if(from.axis == 1);
  };
  return {op.update == Update::Replace ? Action::kMoves : Action::kComputes,
          Fails::kOnAnyDtype,
          Layouts::kUnrelated,
          OnReduced::kNeedsFloats,
          kAxes,
          no_flops,
          kNoFeature};
}

Results rule(const Find& /*op*/, Operands in) {
  expect_count(in, 1);
  expect_type(in[0], {DType::Bool, {in[0].count()}});
  return {{DType::I64, in[0].shape}, {DType::I64, {}}};
}

Traits traits(const Find& /*op*/) {
  return {Action::kComputes, Fails::kNever, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          mixes_every_axis,  no_flops,      kVaryingSizes};
}

}  // namespace tfc::rules
