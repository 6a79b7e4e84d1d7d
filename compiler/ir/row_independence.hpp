// Proves that a server may join requests into a batch.
#pragma once

#include "compiler/ir/graph.hpp"

namespace tfc {

/// Whether the first dimension of every input and output is a ranged batch, and each row of the
/// outputs is what that row of the inputs would give alone, and a batch passes the graph's checks
/// only if each part of it would. False where that cannot be proved.
bool has_independent_rows(const Graph& graph);

}  // namespace tfc
