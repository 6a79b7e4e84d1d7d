// The ops of attention as the rewrites find them: a product, a softmax and another product.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Each of its values but the last has one reader, which is the next.
struct AttentionChain {
  /// The queries times the transposed keys.
  Expr scores;
  /// The elementwise ops and views from there to the softmax.
  Exprs before_softmax;
  Expr softmax;
  /// The views from there to the product with the values.
  Exprs after_softmax;

  /// Nothing unless `value` is such a last product of float32, with computed keys and values.
  static std::optional<AttentionChain> ending_in(Expr value);

  bool has_views() const;
};

}  // namespace tfc
