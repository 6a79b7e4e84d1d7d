// Inputs for an entry that was given no samples. They depend on nothing but its graph.
#pragma once

#include "compiler/contract/samples.hpp"
#include "compiler/ir/graph.hpp"

namespace tfc {

/// Floats are normal, bytes take all their values, and integers that pick rows of a table pick any
/// of them. Other integers and bools are 0 or 1. A batch that varies is small, and any other size
/// that varies is near 64.
///
/// A model may refuse those. Cautious samples have the greatest sizes, floats from 0 to 1, and
/// zeros for all else.
Samples random_samples(const Graph& graph, bool is_cautious);

}  // namespace tfc
