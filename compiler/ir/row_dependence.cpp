#include "compiler/ir/row_dependence.hpp"

#include <algorithm>

namespace tfc::rows {
namespace {

/// The kind that a maximum or a minimum across the rows gives, or kMixed for any other op.
RowDependence extreme_of(const Op& op, DType dtype) {
  const auto* reduce = op.as<Reduce>();
  const bool is_bool = dtype == DType::Bool;
  if (reduce == nullptr || (!is_bool && !is_integer(dtype))) return kMixed;
  if (reduce->reduction == Reduction::Min) return is_bool ? kAllRows : kLeast;
  if (reduce->reduction == Reduction::Max) return is_bool ? kAnyRow : kGreatest;
  return kMixed;
}

/// All rows are below a limit if their greatest is, and above one if their least is.
RowDependence after_comparison(const RowDependence& lesser, const RowDependence& greater) {
  const bool holds_for_all =
      (lesser == kGreatest && greater == kShared) || (lesser == kShared && greater == kLeast);
  return holds_for_all ? kAllRows : kMixed;
}

}  // namespace

bool is_of_packing(const RowDependence& rows) {
  return rows == kTotal || rows == kPacked || rows.kind == RowDependence::Kind::kFound ||
         rows.kind == RowDependence::Kind::kPositions;
}

bool is_summary(const RowDependence& rows) {
  return rows == kAllRows || rows == kAnyRow || rows == kGreatest || rows == kLeast;
}

RowDependence across_rows(const Op& op, DType dtype, const SymbolicType& result) {
  const auto* reduce = op.as<Reduce>();
  const bool adds_up = reduce != nullptr && reduce->reduction == Reduction::Sum &&
                       dtype == DType::I64 && result.count().is(1);
  return adds_up ? kTotal : extreme_of(op, dtype);
}

RowDependence after_summary(const Op& op, DType dtype, const std::vector<RowDependence>& operands) {
  if (op.is(Function::Less) || op.is(Function::LessEqual))
    return after_comparison(operands[0], operands[1]);
  const RowDependence rows = *std::ranges::find_if(operands, is_summary);
  const auto agrees = [&](const RowDependence& other) { return other == rows || other == kShared; };
  if (!std::ranges::all_of(operands, agrees)) return kMixed;
  if (op.is<Reshape>() || op.is<Copy>()) return rows;
  if (dtype != DType::Bool) return extreme_of(op, dtype) == rows ? rows : kMixed;
  if (op.is(Function::Not)) return rows == kAllRows ? kAnyRow : kAllRows;
  const bool is_monotonic =
      op.is(Function::And) || op.is(Function::Or) || extreme_of(op, dtype) != kMixed;
  return is_monotonic ? rows : kMixed;
}

bool has_effect_by_row(const Node& node, const RowDependence& guard,
                       const RowDependence& first_operand) {
  if (node.op.is<Measure>() && first_operand == kTotal) return guard == kShared;
  if (!node.op.is<Check>()) return guard == kShared && first_operand == kShared;
  return (guard == kShared || guard == kAnyRow) &&
         (first_operand == kShared || first_operand == kAllRows);
}

}  // namespace tfc::rows
