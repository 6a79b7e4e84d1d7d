// Checks a graph after a pass, and prints it.
#pragma once

#include "compiler/ir/graph.hpp"

namespace tfc {

/// Fails unless the graph is acyclic, obeys the shape rules, and lists each value's readers.
void verify(const Graph& graph);

/// One line for each node, such as "%7 = Add(%5, float32 1x8) : float32 4x8".
std::string to_string(const Graph& graph);

}  // namespace tfc
