// Winograd's method spreads each cell's rounding error over its whole tile, so a sum that should be
// exactly 0, or exactly 9, is only nearly so. That is harmless until it is compared or divided by.
#pragma once

#include "compiler/ir/graph.hpp"

namespace tfc {

/// For each node, whether it is a convolution that must be summed directly: its filter counts,
/// masks or finds edges, or its zeros reach an op that tells zero from nearly zero.
std::vector<bool> needs_exact_sums(const Graph& graph);

}  // namespace tfc
