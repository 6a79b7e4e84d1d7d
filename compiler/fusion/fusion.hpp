// Groups a graph's nodes into steps. Apart from one pair of gradients, a group forms where some
// kernel offers to run it for less than its parts cost.
#pragma once

#include "compiler/fusion/bound_step.hpp"

namespace tfc {

/// The graph's steps and views, in an order in which they can run.
std::vector<BoundStep> fuse(const Graph& graph, const CompileOptions& options);

}  // namespace tfc
