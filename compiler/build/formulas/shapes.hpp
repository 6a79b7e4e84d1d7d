// Arithmetic on shapes, and formulas that only rearrange, cut or pad a tensor.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Dimensions `begin` to `end` of the shape of `x`. Both may count from the end.
Dims dims_of(Expr x, Int begin, Int end = kMaxRank);
Dims joined(Dims first, const Dims& second);
inline Expr flattened(Expr x) { return reshape(x, {x.count()}); }
Expr without_dims(Expr x, const Ints& dims);
/// `x` with two dimensions exchanged. Both may count from the end.
Expr swapped(Expr x, Int first, Int second);
Expr reversed(Expr x, const Ints& dims);
Expr pad_along(Expr x, Int axis, Dim before, Dim after, double fill = 0);
/// Cut off, or padded with zeros, at the end of each dimension.
Expr fitted(Expr x, const Dims& shape);

Expr fitted(Expr x, Int axis, Dim extent);
/// Element `index` of the last dimension, which stays with extent 1.
inline Expr channel(Expr x, Dim index) { return slice_along(x, x.rank() - 1, index, 1); }
/// Each element moved `distance` places on in the last dimension.
Expr delayed(Expr x, Dim distance, double fill);

}  // namespace tfc
