// Convolution(Pad(x), w)  →  Convolution(x, w) with more padding
// MaxPool(Pad(x))         →  MaxPool(x) with more padding
//
// The Pad adds zeros, at the edges of spatial dimensions only, and has no other reader. A pool
// passes over its padding, so x must not be negative and each window must reach it.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

std::optional<Window> widened(Window window, Expr padded) {
  const auto* pad = padded.as<Pad>();
  if (pad == nullptr || !padded.has_one_reader() || pad->mode != PadMode::Constant ||
      padded.operand(1).scalar() != 0)
    return std::nullopt;
  const Shape& inner = padded.operand(0).shape();
  if (inner.front() != padded.shape().front() || inner.back() != padded.shape().back() ||
      std::ranges::max(pad->interior) > 0 || product(inner) == 0) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < window.size(); ++i) {
    window[i].input = inner[i + 1];
    window[i].pad_before = Size(window[i].pad_before) + pad->before[i + 1];
    window[i].pad_after = Size(window[i].pad_after) + pad->after[i + 1];
  }
  return window;
}

}  // namespace

std::optional<Expr> fold_padding(Expr value) {
  if (const auto* convolution = value.as<Convolution>()) {
    return widened(convolution->window, value.operand(0)).transform([&](const Window& window) {
      return make(Convolution{.window = window}, {value.operand(0).operand(0), value.operand(1)});
    });
  }
  const auto* pool = value.as<Pool>();
  const std::optional<Window> window = pool != nullptr && pool->kind == PoolKind::Max
                                           ? widened(pool->window, value.operand(0))
                                           : std::nullopt;
  if (!window) return std::nullopt;
  const Expr x = value.operand(0).operand(0);
  const bool reaches_image = std::ranges::all_of(*window, [](const WindowAxis& axis) {
    return is_at_most(greatest_of(axis.pad_before, axis.pad_after), axis.size - 1) &&
           is_at_most(1, axis.input);
  });
  if (!reaches_image || !(x.is(Function::Relu) || x.is(Function::Relu6))) return std::nullopt;
  return make(Pool{.kind = PoolKind::Max, .window = *window}, {x});
}

}  // namespace tfc
