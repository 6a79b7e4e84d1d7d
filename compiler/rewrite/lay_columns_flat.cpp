// Window(x [n, h, 1, c])  →  Reshape(Window(Reshape(x, [n, 1, h, c])))
//
// The window is a convolution's or a pool's, and does nothing along the width. Kernels make one
// call for each row, so a signal that stands as a column would pay that for every pixel. But a
// row has code of its own for each pixel that meets the padding, so a window with much of that
// stays.

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

bool is_along_a_column(const SymbolicWindow& window) {
  return window.size() == 2 && !window[0].input.is(1) && window[1].input.is(1) &&
         window[1].size == 1 && !window[1].may_be_padded();
}

bool has_little_padding(const SymbolicWindowAxis& axis) {
  constexpr Int kMostTapsAtEdges = 400;
  const Int pixels = (axis.pad_before + axis.pad_after).most() / axis.stride;
  return pixels <= kMostTapsAtEdges / axis.size;
}

/// For a tensor that has extent 1 in one of the two dimensions from `first` on.
Expr with_exchanged_extents(Expr x, Int first) {
  Dims shape = x.shape();
  std::swap(shape[first], shape[first + 1]);
  return reshape(x, shape);
}

template <class WindowOp>
std::optional<Expr> laid_flat(Expr value) {
  const auto* found = value.as<WindowOp>();
  if (found == nullptr || !is_along_a_column(found->window) ||
      !has_little_padding(found->window[0]))
    return std::nullopt;
  WindowOp op = *found;
  std::swap(op.window[0], op.window[1]);
  Exprs operands;
  // A filter and its mask have no batch before their taps.
  for (const Expr operand : value.operands())
    operands.push_back(with_exchanged_extents(operand, operands.empty() ? 1 : 0));
  return with_exchanged_extents(make(op, operands), 1);
}

}  // namespace

std::optional<Expr> lay_columns_flat(Expr value) {
  return laid_flat<Convolution>(value).or_else([&] { return laid_flat<Pool>(value); });
}

}  // namespace tfc
