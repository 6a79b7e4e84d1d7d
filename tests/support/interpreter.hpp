// What a graph means: its nodes one by one, each result in memory of its own. It shares the
// portable kernels with a plan, but not the rewrites, the schedule or the arena.
#pragma once

#include "compiler/ir/graph.hpp"

namespace tfc::test {

/// The graph's outputs, given its inputs. State variables count among both.
std::vector<ConstantData> interpret(const Graph& graph, const std::vector<ConstantData>& inputs);

}  // namespace tfc::test
