// Reshapes to extents that only a run knows.
#pragma once

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// Reshapes to a shape of which the data decide some extents. Any one of those may be -1.
Expr reshape_by_data(Scope& scope, Expr x, const Exprs& extents);

}  // namespace tfc
