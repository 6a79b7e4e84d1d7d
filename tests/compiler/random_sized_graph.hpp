// Random graphs whose sizes may vary, for the property tests.
#pragma once

#include "tests/support/test_graph.hpp"

namespace tfc::test {

/// Fills `g` with random TensorFlow ops on images of this batch, height and width. What it draws
/// depends on none of them, so one seed gives one model for fixed sizes and for ranges. All that
/// the model knows of its sizes, it reads with Shape.
void build_random_sized_graph(TestGraph& g, const Dims& images);

}  // namespace tfc::test
