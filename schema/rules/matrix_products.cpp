// The shape rules and the traits of matrix products, and of attention.

#include <algorithm>

#include "schema/integer_weights.hpp"
#include "schema/rules/rules.hpp"
#include "support/failure.hpp"

namespace tfc::rules {
namespace {

Results rule_of_rounded_rows(const MatMul& op, Operands in) {
  expect_count(in, 2);
  const auto& [x, weights] = std::tie(in[0], in[1]);
  require(op.sums == Sums::Alike && within(op.row_limit, 1, kMostRowLimit) &&
              x.dtype == DType::F32 && x.rank() >= 2 && weights.rank() == x.rank() &&
              (weights.dtype == DType::I8 || weights.dtype == int4::kDType),
          "only rows of float32 are rounded, for weights of int8 or int4");
  const Int depth = x.shape.back().fixed();
  Dims matrix(x.rank() - 2, 1);
  matrix.push_back(weights.dtype == DType::I8 ? depth : int4::rows_for(depth));
  matrix.push_back(weights.shape.back());
  expect_type(weights, {weights.dtype, matrix});
  SymbolicType result = x;
  result.shape.back() = matrix.back();
  return {result};
}

}  // namespace

Results rule(const MatMul& op, Operands in) {
  if (op.row_limit != 0) return rule_of_rounded_rows(op, in);
  const DType dtype = product_dtype(op.sums, in);
  Dims left = in[0].shape;
  Dims right = in[1].shape;
  const Int rank = in[0].rank();
  if (rank < 2 || in[1].rank() != rank || left[rank - 1] != right[rank - 2]) {
    fail("cannot multiply {} by {}", left, right);
  }
  left[rank - 1] = right[rank - 2] = 1;
  return {{dtype, broadcast_shapes(left, right)}};
}

Traits traits(const MatMul& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& /*self*/, const OperandAxis& from) -> std::optional<Int> {
    return from.kept_if(from.axis != from.last() - from.operand);
  };
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types out) {
    return flops_for_each(out[0], 2 * in[0].shape.back());
  };
  return {Action::kMultiplies,
          Fails::kNever,
          Layouts::kUnrelated,
          OnReduced::kNeedsFloats,
          kAxes,
          kFlops,
          kNoFeature};
}

Results rule(const Attend& /*op*/, Operands in) {
  require(in.size() >= 4, "it needs queries, keys, values and a length");
  expect_one_dtype(in.first(3));
  expect_type(in[3], {DType::I32, {}});
  const Int rank = in[0].rank();
  require(in[0].dtype == DType::F32 && rank >= 2 && in[1].rank() == rank && in[2].rank() == rank,
          "it takes matrices of float32, of equal rank");
  const auto with_last = [&](Dim rows, Dim columns) {
    Dims shape = in[0].shape;
    shape[rank - 2] = rows;
    shape[rank - 1] = columns;
    return shape;
  };
  const auto expect_to_broadcast = [](const Dims& shape, const Dims& to, Int exact_dims) {
    require(broadcast_shapes(shape, to) == to &&
                std::equal(to.end() - exact_dims, to.end(), shape.end() - exact_dims),
            "{} does not broadcast to {}", shape, to);
  };
  const Dim queries = in[0].shape[rank - 2];
  const Dim positions = in[1].shape[rank - 2];
  expect_to_broadcast(in[1].shape, with_last(positions, in[0].shape.back()), 2);
  expect_to_broadcast(in[2].shape, with_last(positions, in[2].shape.back()), 2);
  Operands rest = in.subspan(4);
  for (const DType dtype : {DType::F32, DType::Bool}) {
    if (rest.empty() || rest[0].dtype != dtype) continue;
    expect_to_broadcast(rest[0].shape, with_last(queries, positions), 1);
    rest = rest.subspan(1);
  }
  require(rest.empty(), "only a bias and a mask may follow the length");
  return {{DType::F32, with_last(queries, in[2].shape.back())}};
}

Traits traits(const Attend& /*op*/) {
  constexpr AxisRule kAxes = [](const Op& /*self*/, const OperandAxis& from) -> std::optional<Int> {
    const bool is_cache = from.operand == 1 || from.operand == 2;
    return from.kept_if(from.axis < from.last() - (is_cache ? 1 : 0));
  };
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types out) {
    const Int positions = in[1].shape.end()[-2];
    return flops_for_each(in[0], 2 * positions) + flops_for_each(out[0], 2 * positions);
  };
  return {
      Action::kComputes, Fails::kNever, Layouts::kUnrelated, OnReduced::kNeedsFloats, kAxes, kFlops,
      kAttendOp};
}

}  // namespace tfc::rules
