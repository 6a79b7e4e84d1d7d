// What the rewrites that move views need to know of them.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// `operand`, which broadcasts to the shape `from`, reshaped so that it broadcasts alike to `to`.
/// Nothing if no shape does that.
std::optional<Expr> broadcasting_alike(Expr operand, const Dims& from, const Dims& to);

/// Whether `value` is a view that leaves the elements in their row-major order.
bool keeps_order(Expr value);

/// Whether the last dimension of `value` is the innermost of what it is a view of.
bool has_adjacent_columns(Expr value);

/// Swaps the last two dimensions.
Expr matrix_transpose(Expr x);

}  // namespace tfc
