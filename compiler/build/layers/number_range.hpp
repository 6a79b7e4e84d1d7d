// Evenly spaced numbers, whose count the data may decide.
#pragma once

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// From `start` up to, but not including, `limit`. All three are scalars.
Expr number_range(Scope& scope, Expr start, Expr limit, Expr step);

}  // namespace tfc
