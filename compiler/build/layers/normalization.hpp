// Normalizations that are spelled out in elementwise ops and reductions.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Batch normalization with given statistics, over the last dimension.
Expr normalize_batch(Expr x, Expr scale, Expr offset, Expr mean, Expr variance, float epsilon);
/// The logarithms of the softmax, and the softmax. A loss near 0 needs a more exact logarithm than
/// that of the fast LogSoftmax.
std::pair<Expr, Expr> probabilities_of(Expr logits);

}  // namespace tfc
