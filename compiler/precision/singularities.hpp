// Finds the values whose noise could take the operand of a logarithm, of a root or a divisor to
// zero. There a small error becomes a large one or NaN, on inputs that the samples may not show.
#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"

namespace tfc {

/// By value.
std::vector<bool> feeds_a_singularity(const Graph& graph);

}  // namespace tfc
