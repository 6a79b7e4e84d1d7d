// The bounds that a model itself puts on a tensor's values.
#pragma once

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// The range of all the elements of `x`, which lies in the scope's graph. No run leaves it.
ValueRange range_of(const Scope& scope, Expr x);
/// The same for the runs in which the symbols lie in `box`.
ValueRange range_of(const Scope& scope, Expr x, const Box& box);

/// The greatest element of `x` if the model is as models usually are: its integers do not wrap
/// around, and its assertions mean what they do in a ragged tensor. A run that goes beyond it
/// fails, so it is only for sizes that have no other bound.
double likely_most_of(const Scope& scope, Expr x);

/// A ragged tensor asserts that its last row ends with its values, which bounds where all rows do.
void learn_from_assertion(Scope& scope, Expr condition);

}  // namespace tfc
