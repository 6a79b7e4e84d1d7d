// In a layer of little depth, the way from its sums to the next layer's bytes takes as long as the
// sums do. With c a constant:
//
//   x * c + y    →  MulAdd(x, c, y),  where the product has no other reader
//   Quantize(x)  →  the same with a promise of how large x is, which spares a minimum

#include <algorithm>

#include "compiler/fusion/fusion.hpp"
#include "compiler/precision/magnitude_bound.hpp"
#include "compiler/precision/passes.hpp"
#include "compiler/rewrite/rules.hpp"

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

/// oneDNN is faster only with AMX, which is known only if the plan is for this machine.
bool gives_onednn_a_product(const Graph& graph, const CompileOptions& options) {
  if (!options.may_depend_on_host && options.onednn != OnednnPolicy::kAlways) return false;
  return std::ranges::any_of(fuse(graph, options), [&](const BoundStep& bound) {
    return bound.step.ops[0].op.is_product() &&
           allowed_choices(bound.step, options).front().kernel->is_onednn;
  });
}

}  // namespace

void shorten_epilogues(Graph& graph, const CompileOptions& options) {
  if (gives_onednn_a_product(graph, options)) return;
  // The bounds are found first, since they know no MulAdd.
  apply_rules(graph, {bound_quantizer});
  apply_rules(graph, {join_multiply_add});
}

}  // namespace tfc
