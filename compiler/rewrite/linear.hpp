// Products with constant weights, as the rewrites that fold or move them see them.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// A convolution, a transposed one or a matrix product with constant weights, plus a constant bias.
struct Linear {
  Expr product;
  std::optional<Expr> bias;

  /// Nothing unless `value` is one, and the only reader of its product. Nothing either for the
  /// weights of a tied table, which no rewrite may change.
  static std::optional<Linear> of(Expr value);

  Expr input() const { return product.operand(0); }
  Expr weights() const { return product.operand(1); }
};

/// Whether `operand` is a constant of finite values: one for each channel of `x`, or one for all.
bool is_channel_constant(Expr operand, Expr x);

/// The convolution that makes `convolved`, on another image and with another window. Its filter and
/// its other attributes stay.
Expr convolve_again(Expr convolved, Expr image, SymbolicWindow window);
/// The same with a 1x1 window of stride 1.
Expr convolve_pointwise(Expr convolved, Expr image);

/// Whether zeros under `filter` may become a window's padding, which kernels skip. They may not if
/// a weight is known to be infinite or NaN, since that makes NaN of them.
bool may_skip_zeros(Expr filter);

}  // namespace tfc
