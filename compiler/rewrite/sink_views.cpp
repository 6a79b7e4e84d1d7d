// For elementwise ops, pads, slices, concats and reductions:
//
//   op(Transpose(x), y)  →  Transpose(op'(x, y'))
//
// For elementwise ops, and ops along a last dimension that the Reshape keeps:
//
//   op(Reshape(x), y)  →  Reshape(op'(x, y'))
//
// y' is the opposite view of y. Views cost nothing, so no reader needs to be the only one. Only the
// view on the last operand to be computed moves, or two different views would take turns for ever.

#include "compiler/rewrite/rules.hpp"
#include "compiler/rewrite/views.hpp"

namespace tfc {
namespace {

/// A view's own depth is out of date once its operand has been replaced.
Int depth_beneath_views(Expr value) {
  while (value.producer() != nullptr && value.producer()->op.is_view()) value = value.operand(0);
  return value.value().depth;
}

std::optional<Expr> leading_operand(Expr value) {
  if (value.as<Elementwise>() == nullptr && value.as<Concat>() == nullptr) return value.operand(0);
  std::optional<Expr> leader;
  for (const Expr operand : value.operands()) {
    if (operand.is_constant() ||
        (value.as<Elementwise>() != nullptr && operand.shape() != value.shape()))
      continue;
    if (!leader || depth_beneath_views(operand) > depth_beneath_views(*leader)) leader = operand;
  }
  return leader;
}

/// The op on operands that are not yet transposed by `order`.
std::optional<Op> before_transpose(const Op& op, const Ints& order) {
  const Ints inverse = inverse_permutation(order);
  if (op.is<Elementwise>()) return op;
  if (const auto* concat = op.as<Concat>()) return Concat{.axis = order[concat->axis]};
  if (const auto* reduce = op.as<Reduce>()) {
    Reduce moved = *reduce;
    moved.axes = permuted(order, reduce->axes);
    std::ranges::sort(moved.axes);
    return moved;
  }
  if (const auto* pad = op.as<Pad>()) {
    return Pad{.mode = pad->mode,
               .before = permuted(pad->before, inverse),
               .after = permuted(pad->after, inverse),
               .interior = permuted(pad->interior, inverse)};
  }
  if (const auto* slice = op.as<Slice>()) {
    return Slice{.start = permuted(slice->start, inverse),
                 .step = permuted(slice->step, inverse),
                 .shape = permuted(slice->shape, inverse)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Expr> sink_transpose(Expr value) {
  const std::optional<Expr> leader = leading_operand(value);
  const auto* view = leader ? leader->as<Transpose>() : nullptr;
  const std::optional<Op> op =
      view != nullptr ? before_transpose(value.producer()->op, view->order) : std::nullopt;
  if (!op) return std::nullopt;
  Exprs operands = value.operands();
  for (Expr& operand : std::span(operands).first(op->is<Pad>() ? 1 : operands.size()))
    operand = transpose(operand, inverse_permutation(view->order));
  return transpose(make(*op, operands), view->order);
}

std::optional<Expr> sink_reshape(Expr value) {
  const std::optional<Expr> leader = leading_operand(value);
  if (!leader || leader->as<Reshape>() == nullptr) return std::nullopt;
  const Expr source = leader->operand(0);
  if (source.is_constant() || source.count() != leader->count()) return std::nullopt;
  if (value.as<Elementwise>() != nullptr) {
    Exprs operands = value.operands();
    for (Expr& operand : operands) {
      const std::optional<Expr> alike = broadcasting_alike(operand, value.shape(), source.shape());
      if (!alike) return std::nullopt;
      operand = *alike;
    }
    return reshape(make(value.producer()->op, operands), value.shape());
  }
  if (source.rank() == 0 || leader->rank() == 0 || source.shape().back() != leader->shape().back())
    return std::nullopt;
  const auto* normalize = value.as<Normalize>();
  if (value.as<Softmax>() != nullptr || (normalize != nullptr && normalize->groups == 0))
    return reshape(make(value.producer()->op, {source}), value.shape());
  if (const auto* op = value.as<Reduce>();
      op != nullptr && op->sums == Sums::Alike && op->axes == Ints{value.rank() - 1}) {
    return reshape(reduce(source, op->reduction, {source.rank() - 1}), value.shape());
  }
  return std::nullopt;
}

}  // namespace tfc
