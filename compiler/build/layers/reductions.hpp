// Reductions that take more than one core op.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

Expr euclidean_norm(Expr x, const Ints& axes);
/// The least index at which the extreme value lies. NaN never wins, unless nothing else is there.
Expr arg_extreme(Expr x, Int axis, Reduction extreme, DType dtype);

}  // namespace tfc
