#pragma once

#include "tests/support/test_graph.hpp"

namespace tfc::test {

/// Fills `g` with random TensorFlow ops of odd sizes, with shared readers and transposes. Values
/// stay near 1 and inside each op's domain, and ops with jumps get only values that no plan rounds.
void build_random_graph(TestGraph& g);

}  // namespace tfc::test
