// Random graphs of fixed sizes, for the property tests.
#pragma once

#include "tests/support/test_graph.hpp"

namespace tfc::test {

/// Fills `g` with random TensorFlow ops of odd sizes, with shared readers, transposes, variables,
/// and nested branches and loops. Values stay near 1 and inside each op's domain, ops with jumps
/// get only values that no plan rounds, and ops that fail lie only where no run goes.
void build_random_graph(TestGraph& g);

/// The same with tiny tensors and little arithmetic, so that most values can share memory.
void build_random_movements(TestGraph& g);

}  // namespace tfc::test
