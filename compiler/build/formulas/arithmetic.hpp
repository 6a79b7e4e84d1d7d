// Short formulas of logic, clamping and counting.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

inline Expr either(Expr a, Expr b) { return binary(Function::Or, a, b); }
inline Expr negated(Expr x) { return apply(Function::Not, {x}); }
inline Expr clamped(Expr x, const Operand& low, const Operand& high) {
  return minimum(maximum(x, low), high);
}
/// Whether low <= x <= high.
inline Expr is_within(Expr x, const Operand& low, const Operand& high) {
  return both(less_equal(low, x), less_equal(x, high));
}
/// The greatest of all the integers in `x` and `least`, as a scalar.
inline Expr greatest_in(Expr x, Int least) {
  return maximum(reshape(reduce(x, Reduction::Max, iota(x.rank())), {}), least);
}
/// The running count of the true ones along the last dimension, as int64.
inline Expr running_count(Expr flags) {
  return make(Scan{.reduction = Reduction::Sum}, {cast(flags, DType::I64)});
}

}  // namespace tfc
