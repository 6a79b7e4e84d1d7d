// Quantization leaves chains of scales and shifts between a layer's sums and the next layer's
// bytes. With a, b, c and d constant for each channel, and a positive:
//
//   (x * a + b) * c + d             →  x * ac + (bc + d)
//   Relu(y) * a                     →  Relu(y * a)
//   (y + z) * c + d                 →  (y * c + d) + z * c
//   (x * a + b) + (z * c + d)       →  (x * a + (b + d)) + z * c
//   Quantize(Relu(y))               →  Quantize(y), and so for a Relu6 whose 6 is the last code
//   Quantize(Cast(bytes))           →  bytes
//
// y and z have no other reader, and a scale of their own that the new one joins.

#include <algorithm>
#include <cmath>

#include "compiler/precision/affine.hpp"
#include "compiler/precision/passes.hpp"
#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

using enum Function;

bool is_sum_of_tensors(Expr value) {
  return value.is(Add) && std::ranges::all_of(value.operands(), [&](Expr operand) {
           return !operand.is_constant() && operand.shape() == value.shape();
         });
}

bool takes_a_scale(Expr value) {
  if (!value.has_one_reader()) return false;
  if (Linear::of(value) || Affine::of(value, true).scales_at_all()) return true;
  return (value.is(Relu) || is_sum_of_tensors(value)) &&
         std::ranges::all_of(value.operands(), takes_a_scale);
}

Expr applied(Affine affine, Expr base, bool shifts = true) {
  affine.base = base;
  if (!shifts) std::ranges::fill(affine.offsets, 0);
  return affine.value();
}

/// (codes - zero point) * scale. In any other order its 0 would be inexact, and a floor, a
/// comparison or a logarithm may read it.
bool is_dequantization(const Affine& affine) {
  return affine.links.size() == 2 && affine.links[0] == Mul && affine.links[1] != Mul &&
         affine.base.is(Cast) && is_integer(affine.base.operand(0).dtype()) &&
         size_of(affine.base.operand(0).dtype()) <= 2;
}

std::optional<Expr> merge_scales(Expr value) {
  Affine affine = Affine::of(value, true);
  if (affine.links.empty() || is_dequantization(affine)) return std::nullopt;
  if (!affine.is_simplest()) return affine.value();
  const Expr base = affine.base;
  if (!takes_a_scale(base)) return std::nullopt;
  if (is_sum_of_tensors(base))
    return applied(affine, base.operand(0)) + applied(affine, base.operand(1), false);
  if (!base.is(Relu) || !affine.scales_at_all() || !affine.keeps_order()) return std::nullopt;
  affine.base = apply(Relu, {applied(affine, base.operand(0), false)});
  std::ranges::fill(affine.scales, 1);
  return affine.value();
}

std::optional<Expr> merge_offsets(Expr value) {
  if (!is_sum_of_tensors(value) || !std::ranges::all_of(value.operands(), &Expr::has_one_reader))
    return std::nullopt;
  Affine first = Affine::of(value.operand(0), true);
  const Affine second = Affine::of(value.operand(1), true);
  if (!first.shifts_at_all() || !second.shifts_at_all()) return std::nullopt;
  std::ranges::transform(first.offsets, second.offsets, first.offsets.begin(), std::plus());
  return first.value() + applied(second, second.base, false);
}

std::optional<Expr> shorten_quantize(Expr value) {
  constexpr double kLastCode = 255;
  constexpr double kNoCodeChanges = 1e-3;
  if (!value.is(Quantize)) return std::nullopt;
  const Affine affine = Affine::of(value.operand(0), true);
  const Expr base = affine.base;
  const auto are_near = [](const Reals& values, double wanted) {
    return std::ranges::all_of(values,
                               [&](double x) { return std::abs(x - wanted) < kNoCodeChanges; });
  };
  if (!are_near(affine.offsets, 0) || !affine.keeps_order()) return std::nullopt;
  if (base.is(Cast) && base.operand(0).dtype() == DType::U8 && are_near(affine.scales, 1))
    return base.operand(0);
  const bool saturates_alike =
      base.is(Relu) || (base.is(Relu6) && 6 * std::ranges::min(affine.scales) > kLastCode - 0.5);
  if (!saturates_alike || !base.has_one_reader()) return std::nullopt;
  return apply(Quantize, {applied(affine, base.operand(0), false)});
}

}  // namespace

void fold_scales(Graph& graph) {
  apply_rules(graph, {shorten_quantize, fold_affine, merge_scales, merge_offsets});
}

}  // namespace tfc
