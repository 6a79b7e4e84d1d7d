// Logarithms, powers and the circular functions, on float32 lanes.
#pragma once

#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

LaneValue log(LaneValue x);
LaneValue log1p(LaneValue x);
/// Exact wherever the true power is a float, as 10^2 must be before a cast.
LaneValue pow(LaneValue x, LaneValue y);
LaneValue sin(LaneValue x);
LaneValue cos(LaneValue x);
LaneValue atan(LaneValue x);
LaneValue atan2(LaneValue y, LaneValue x);

}  // namespace tfc::jit
