#include "compiler/rewrite/whole_extent.hpp"

#include <algorithm>

#include "schema/sizes/size_table.hpp"

namespace tfc {
namespace {

/// Whether a value that was made earlier is still there, and is computed wherever new nodes run.
bool serves_here(Expr value) {
  const Node* node = value.producer();
  if (node == nullptr) return value.is_constant();
  return !node->is_removed &&
         (node->origin.guard == kNone || node->origin.guard == value.graph().origin().guard);
}

}  // namespace

std::optional<Dims> WholeExtent::at_bound(const Dims& sizes) const {
  const Dims own = length_.varies() ? SizeTable::symbols_of(length_) : Dims();
  Dims result = sizes;
  for (Dim& size : result) {
    if (size == length_) size = length_.most();
    if (!size.varies()) continue;
    const Dims symbols = SizeTable::symbols_of(size);
    if (std::ranges::find_first_of(symbols, own) != symbols.end()) return std::nullopt;
  }
  return result;
}

std::optional<Expr> WholeExtent::of(Expr x, Int depth) {
  constexpr Int kDeepest = 32;
  const std::optional<Dims> shape = at_bound(x.shape());
  if (shape == x.shape()) return x;
  if (!shape || x.producer() == nullptr || depth == kDeepest) return std::nullopt;
  const auto found = known_.find(x.id());
  if (found != known_.end() && (!found->second || serves_here(*found->second)))
    return found->second;
  return known_[x.id()] = computed(x, *shape, depth + 1);
}

bool WholeExtent::keeps_axis(Expr reshaped) const {
  const auto elements_before = [&](const Dims& shape) -> std::optional<Dim> {
    if (std::ranges::count(shape, length_) != 1) return std::nullopt;
    return product(std::span(shape.begin(), std::ranges::find(shape, length_)));
  };
  const std::optional<Dim> before = elements_before(reshaped.shape());
  return before && before == elements_before(reshaped.operand(0).shape());
}

std::optional<Expr> WholeExtent::computed(Expr x, const Dims& shape, Int depth) {
  const Op op = x.producer()->op;
  const bool is_elementwise = op.is<Elementwise>() && !op.can_fail(x.operand(0).dtype());
  if (!is_elementwise && !op.is<Transpose>() && !op.is<Scan>() && !op.is<Slice>() &&
      !(op.is<Reshape>() && keeps_axis(x)))
    return std::nullopt;
  Exprs operands = x.operands();
  for (Expr& operand : operands) {
    const std::optional<Expr> whole = of(operand, depth);
    if (!whole) return std::nullopt;
    operand = *whole;
  }
  if (op.is<Reshape>()) return reshape(operands[0], shape);
  const auto* part = op.as<Slice>();
  if (part == nullptr) return make(op, operands);

  if (part->start.varies() || part->step.varies()) return std::nullopt;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    const Dim last = part->start[dim] + (shape[dim] - 1) * part->step[dim];
    if (part->step[dim].fixed() < 0 || !is_at_most(last + 1, operands[0].shape()[dim]))
      return std::nullopt;
  }
  return slice(operands[0], {.start = part->start, .step = part->step, .shape = shape});
}

}  // namespace tfc
