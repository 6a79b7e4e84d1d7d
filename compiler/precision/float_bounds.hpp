// What the values of a graph stay within, whatever its inputs and its products give.
#pragma once

#include <cmath>
#include <vector>

#include "compiler/ir/graph.hpp"

namespace tfc {

struct FloatBounds {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

/// By value. Weights and tables are left unbounded.
std::vector<FloatBounds> float_bounds_of(const Graph& graph);

}  // namespace tfc
