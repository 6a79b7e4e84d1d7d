// Scales and shifts by a constant for each channel, which is the last dimension.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

using Reals = std::vector<double>;

/// 1 where their number varies, since they are then all treated alike.
inline Int channels_of(const Dims& shape) {
  return shape.empty() ? 1 : shape.back().as_fixed().value_or(1);
}

/// A float32 constant that broadcasts along all but the last dimension.
Expr channel_constant(Graph& graph, const Reals& values);

/// base * scales + offsets
struct Affine {
  Expr base;
  Reals scales;
  Reals offsets;
  /// The ops that it stands for, from the last.
  std::vector<Function> links;

  /// The longest that ends in `value`. With `is_private`, nothing else reads what it passes over.
  static Affine of(Expr value, bool is_private = false);

  /// In at most a product and then a sum.
  Expr value() const;
  bool is_simplest() const;
  bool scales_at_all() const;
  bool shifts_at_all() const;
  bool keeps_order() const;
};

}  // namespace tfc
