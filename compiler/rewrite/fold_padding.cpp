// Convolution(Pad(x), w)  →  Convolution(x, w) with more padding
// MaxPool(Pad(x))         →  Maximum(MaxPool(x) with more padding, floor)
//
// The Pad adds zeros, at the edges of spatial dimensions only, and has no other reader. Kernels
// skip their padding, so a constant w must be finite. For a pool, x is not negative and each window
// must reach it. The floor then matters only where a window has nothing but NaN beside the zeros.

#include <algorithm>

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

std::optional<SymbolicWindow> widened(SymbolicWindow window, Expr padded) {
  const auto* pad = padded.as<Pad>();
  if (pad == nullptr || !padded.has_one_reader() || pad->mode != PadMode::Constant ||
      padded.operand(1).scalar() != 0)
    return std::nullopt;
  const Dims& inner = padded.operand(0).shape();
  if (inner.front() != padded.shape().front() || inner.back() != padded.shape().back() ||
      std::ranges::max(pad->interior) > 0 || padded.operand(0).is_empty()) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < window.size(); ++i) {
    window[i].input = inner[i + 1];
    window[i].pad_before += pad->before[i + 1];
    window[i].pad_after += pad->after[i + 1];
  }
  return window;
}

bool is_rectified(Expr x) { return x.is(Function::Relu) || x.is(Function::Relu6); }

/// What the max pool `pooled` of a Pad makes of one channel of -inf: 0 where it meets the Pad.
Expr floor_of_pool(Expr pooled) {
  const Expr padded = pooled.operand(0);
  Dims plane = padded.operand(0).shape();
  plane.front() = plane.back() = 1;
  const Expr least = broadcast_to(scalar_like(pooled, -kInfinity), plane);
  const Op pool = pooled.producer()->op;
  return make(pool, {pad(least, *padded.as<Pad>())});
}

bool is_never_positive(Expr x) {
  if (x.is_constant()) return std::ranges::all_of(x.doubles(), [](double e) { return e <= 0; });
  return x.producer() != nullptr &&
         (x.as<Pool>() != nullptr || x.producer()->op.moves_elements()) &&
         std::ranges::all_of(x.operands(), is_never_positive);
}

}  // namespace

std::optional<Expr> fold_padding(Expr value) {
  if (const auto* convolution = value.as<Convolution>()) {
    const std::optional<SymbolicWindow> window = widened(convolution->window, value.operand(0));
    const bool pads_with_zeros = convolution->padding.empty();
    if (!window || !pads_with_zeros || !may_skip_zeros(value.operand(1))) return std::nullopt;
    return convolve_again(value, value.operand(0).operand(0), *window);
  }
  const auto* pool = value.as<Pool>();
  const std::optional<SymbolicWindow> window = pool != nullptr && pool->kind == PoolKind::Max
                                                   ? widened(pool->window, value.operand(0))
                                                   : std::nullopt;
  if (!window) return std::nullopt;
  const Expr x = value.operand(0).operand(0);
  const bool reaches_image = std::ranges::all_of(*window, [](const SymbolicWindowAxis& axis) {
    return is_at_most(greatest_of(axis.pad_before, axis.pad_after), axis.size - 1) &&
           is_at_most(1, axis.input);
  });
  if (!reaches_image || !is_rectified(x)) return std::nullopt;
  Pool wider = *pool;
  wider.window = *window;
  const Expr pooled = make(wider, {x});
  return is_float(x.dtype()) ? maximum(pooled, floor_of_pool(value)) : pooled;
}

std::optional<Expr> drop_pool_floor(Expr value) {
  if (!value.is(Function::Maximum)) return std::nullopt;
  const Expr pooled = value.operand(0);
  const bool is_idle = pooled.as<Pool>() != nullptr && is_rectified(pooled.operand(0)) &&
                       is_never_positive(value.operand(1));
  return is_idle ? std::optional(pooled) : std::nullopt;
}

}  // namespace tfc
