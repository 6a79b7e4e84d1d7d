// Advice for a value that a layer needs at compile time, but that only a run knows.
#pragma once

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// What the user can do to make `x` known at compile time.
std::string remedy_to_know(const Scope& scope, Expr x);

}  // namespace tfc
