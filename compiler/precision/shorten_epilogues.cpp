// In a layer of little depth, the way from its sums to the next layer's bytes takes as long as the
// sums do. With c a constant:
//
//   x * c + y    →  MulAdd(x, c, y),  where the product has no other reader
//   Quantize(x)  →  the same with a promise of how large x is, which spares a minimum
//
// Where tfc has calibrated the model, these may also change a code now and then:
//
//   Swish(sums * a + b)                →  the same, but with an error of up to 0.002
//   Quantize((x * a + b) * g * c + d)  →  Quantize(MulAdd(x, g * ac, g * bc + d))
//
// The gate g must be much smaller than x, as after a squeeze and excitation.

#include <algorithm>
#include <functional>

#include "compiler/fusion/fusion.hpp"
#include "compiler/precision/affine.hpp"
#include "compiler/precision/magnitude_bound.hpp"
#include "compiler/precision/passes.hpp"
#include "compiler/rewrite/rules.hpp"
#include "kernels/contract/rough_swish.hpp"

namespace tfc {
namespace {

std::optional<Expr> join_multiply_add(Expr value) {
  if (!value.is(Function::Add) || value.dtype() != DType::F32) return std::nullopt;
  for (const Int side : {1, 0}) {
    const Expr product = value.operand(side);
    if (!product.is(Function::Mul) || !product.has_one_reader() ||
        product.shape() != value.shape() || !product.operand(1).is_constant())
      continue;
    return apply(Function::MulAdd,
                 {product.operand(0), product.operand(1), value.operand(1 - side)});
  }
  return std::nullopt;
}

std::optional<Expr> bound_quantizer(Expr value) {
  constexpr double kLargest = 0x1p30;
  // Of a few float32 operations.
  constexpr double kRoomForRounding = 1.01;
  if (!value.is(Function::Quantize) || value.as<Elementwise>()->alpha != 0) return std::nullopt;
  const double bound = kRoomForRounding * magnitude_bound(value.operand(0)) + 1;
  if (bound > kLargest) return std::nullopt;
  return apply({.function = Function::Quantize, .alpha = static_cast<float>(bound)},
               {value.operand(0)});
}

/// The rounding of the layer's input to bytes has moved the operand by more than that error.
std::optional<Expr> roughen_swish(Expr value) {
  if (!value.is(Function::Swish) || value.dtype() != DType::F32 ||
      value.as<Elementwise>()->alpha != 0)
    return std::nullopt;
  const Expr sums = Affine::of(value.operand(0)).base;
  if (!sums.is(Function::Cast) || sums.operand(0).dtype() != DType::I32) return std::nullopt;
  const Node* product = sums.operand(0).producer();
  if (product == nullptr || !product->op.is_product() || product->op.sums() == Sums::Alike)
    return std::nullopt;
  return apply({.function = Function::Swish, .alpha = rough_swish::kError}, {value.operand(0)});
}

std::optional<Expr> fold_scales_into_gate(Expr value) {
  // The gate's own steps must pay.
  constexpr Int kLeastReuse = 32;
  if (!value.is(Function::Quantize)) return std::nullopt;
  const Affine after = Affine::of(value.operand(0), true);
  if (after.links.empty() || !after.base.is(Function::Mul) || !after.base.has_one_reader())
    return std::nullopt;
  for (const Int side : {0, 1}) {
    const Expr gate = after.base.operand(side);
    const Expr gated = after.base.operand(1 - side);
    if (gated.shape() != value.shape() ||
        kLeastReuse * gate.count().most() > gated.count().least() ||
        gate.shape().back() != value.shape().back())
      continue;
    const Affine before = Affine::of(gated, true);
    const auto scaled = [&](const Reals& factors) {
      Reals products(factors.size());
      std::ranges::transform(factors, after.scales, products.begin(), std::multiplies());
      return gate * channel_constant(value.graph(), products);
    };
    const Expr offsets = channel_constant(value.graph(), after.offsets);
    const Expr sum = apply(Function::MulAdd,
                           {before.base, scaled(before.scales),
                            before.shifts_at_all() ? scaled(before.offsets) + offsets : offsets});
    return apply(*value.as<Elementwise>(), {sum});
  }
  return std::nullopt;
}

/// oneDNN is faster only with AMX, which is known only if the plan is for this machine.
bool gives_onednn_a_product(const Graph& graph, const CompileOptions& options) {
  if (!options.may_depend_on_host && options.onednn != OnednnPolicy::kAlways) return false;
  return std::ranges::any_of(fuse(graph, options), [&](const BoundStep& bound) {
    return bound.step.ops[0].op.is_product() &&
           allowed_choices(bound.step, options).front().kernel->is_onednn;
  });
}

}  // namespace

void shorten_epilogues(Graph& graph, const CompileOptions& options, bool is_calibrated) {
  if (gives_onednn_a_product(graph, options)) return;
  if (is_calibrated) apply_rules(graph, {roughen_swish, fold_scales_into_gate});
  apply_rules(graph, {bound_quantizer});
  apply_rules(graph, {join_multiply_add});
}

}  // namespace tfc
