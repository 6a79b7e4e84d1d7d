// Finds the partition behind row splits that TensorFlow's Python has computed from lengths, from
// sizes or from other splits.
#pragma once

#include "compiler/build/scope/scope.hpp"

namespace tfc {

/// The vector s, if `lengths` is s[1:] - s[:-1].
std::optional<Expr> splits_behind(Expr lengths);
/// `lengths` as they were before any round trips through splits.
Expr original_lengths(Expr lengths);

std::optional<Partition> partition_of_derived_splits(Scope& scope, Expr splits);

}  // namespace tfc
