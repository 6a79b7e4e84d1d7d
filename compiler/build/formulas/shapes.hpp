// Arithmetic on shapes, and formulas that only rearrange, cut or pad a tensor.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Dimensions `begin` to `end` of the shape of `x`. Both may count from the end.
Shape dims_of(Expr x, Int begin, Int end = kMaxRank);
Shape joined(Shape first, const Shape& second);
/// The product of the extents that are not 0.
Size nonzero_product(Shape shape);
/// `shape`, with a -1 replaced by the extent that makes it hold the elements of `source`.
Shape completed(Shape shape, const Shape& source);
inline Expr flattened(Expr x) { return reshape(x, {x.count()}); }
Expr without_dims(Expr x, const Ints& dims);
/// `x` with two dimensions exchanged. Both may count from the end.
Expr swapped(Expr x, Int first, Int second);
Expr reversed(Expr x, const Ints& dims);
Expr pad_along(Expr x, Int axis, Int before, Int after, double fill = 0);
/// Cut off, or padded with zeros, at the end of each dimension.
Expr fitted(Expr x, const Shape& shape);

Expr fitted(Expr x, Int axis, Int extent);
/// Element `index` of the last dimension, which stays with extent 1.
inline Expr channel(Expr x, Int index) { return slice_along(x, x.rank() - 1, index, 1); }
/// Each element moved `distance` places on in the last dimension.
Expr delayed(Expr x, Int distance, double fill);

}  // namespace tfc
