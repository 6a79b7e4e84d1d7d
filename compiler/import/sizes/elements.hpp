// Reads the vectors of bounds that slices take, of which only some may be known at compile time.

#pragma once

#include "compiler/import/node_context.hpp"

namespace tfc::tf {

/// The integers in the node's input `index`, as int64 scalars. Each is a constant if it can be.
Exprs bounds_at(NodeContext& node, Int index);

/// `end - begin`, if it is the same in every run, as in x[2 * i : 2 * (i + 1)].
std::optional<Int> fixed_distance(Expr begin, Expr end);

}  // namespace tfc::tf
