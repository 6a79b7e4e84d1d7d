// Reshapes to shapes that have a -1, or extents that only a run knows.
#pragma once

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// The product of the extents that are not 0.
Dim nonzero_product(Dims shape);

/// `shape`, with a -1 replaced by the extent that makes it hold the elements of `source`. The
/// caller must go on to check that it does.
Dims completed(Scope& scope, Dims shape, const Dims& source);

/// Whether only a run knows `extent`, and may find it to be -1, which leaves it open.
bool may_be_open(const Scope& scope, Expr extent);
/// `extent`, or `meaning` in the runs in which it is -1.
Expr unless_open(const Scope& scope, Expr extent, Expr meaning);

/// Reshapes to a shape of which the data decide some extents. Any one of those may be -1.
Expr reshape_by_data(Scope& scope, Expr x, const Exprs& extents);

}  // namespace tfc
