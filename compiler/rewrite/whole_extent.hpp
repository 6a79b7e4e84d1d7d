// Computes values at the bound of a size that varies, so that their steps have fixed shapes.
#pragma once

#include <map>

#include "compiler/ir/expr.hpp"

namespace tfc {

/// It remembers what it has made, so that the layers of a model share their mask.
class WholeExtent {
 public:
  explicit WholeExtent(Dim length) : length_(length) {}

  /// A value that has the bound wherever `x` has the length, and of which `x` is the first part
  /// there. Nothing if `x` is not cut from such a value, or computed element by element from some.
  std::optional<Expr> of(Expr x, Int depth = 0);

 private:
  /// Nothing if one of `sizes` depends on the length in another way than by being it.
  std::optional<Dims> at_bound(const Dims& sizes) const;
  std::optional<Expr> computed(Expr x, const Dims& shape, Int depth);
  bool keeps_axis(Expr reshaped) const;

  Dim length_;
  std::map<ValueId, std::optional<Expr>> known_;
};

}  // namespace tfc
