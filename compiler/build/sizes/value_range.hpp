// The bounds that a model itself puts on a tensor's values. A bound that is too tight fails a run,
// but never gives a wrong answer.
#pragma once

#include <limits>

#include "compiler/build/scope/scope.hpp"
#include "compiler/build/scope/size_facts.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// The range of all the elements of `x`, which lies in the scope's graph.
ValueRange range_of(const Scope& scope, Expr x);

/// A ragged tensor asserts that its last row ends with its values, which bounds where all rows do.
void learn_from_assertion(Scope& scope, Expr condition);

}  // namespace tfc
