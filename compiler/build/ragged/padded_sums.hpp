// Sums along rows that were padded to the longest of a batch, as in an indicator column or a masked
// mean.
#pragma once

#include "compiler/build/scope/scope.hpp"

namespace tfc {

/// The sum of `x` over `axes`, which stay with extent 1. Where `x` is made entry by entry from a
/// ragged tensor, and its padding comes out as zeros, only the entries are computed. No row then
/// depends on how long the others are.
Expr sum_without_padding(Scope& scope, Expr x, const Ints& axes);

}  // namespace tfc
