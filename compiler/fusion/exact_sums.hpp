// Winograd's method spreads each cell's rounding error over its whole tile, so a sum that should be
// exactly 0, or exactly 9, is only nearly so. Its kernels mend the sums of windows that hold only
// zeros. The other cases follow from the filter and from what reads the result, and are found here.
#pragma once

#include "compiler/ir/graph.hpp"
#include "kernels/machine/target.hpp"

namespace tfc {

/// For each node, whether it is a convolution that must be summed directly:
/// - its filter counts, masks or finds edges, or has a huge or non-finite weight,
/// - its zeros reach an op that tells zero from nearly zero, or
/// - its zeros reach an output, and its filter ignores a part of the window.
/// With add pipes the same holds of a linear layer, and of one that does not suit paired sums.
std::vector<bool> needs_exact_sums(const Graph& graph, const Isa& isa);

}  // namespace tfc
