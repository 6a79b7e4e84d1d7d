// Vectors for the few hot loops that are written in C++.
//
// `Floats` has as many lanes as the narrowest vector of generated code on the architecture, and
// `LaneMask` is what comparing two of them gives: all bits or none in each lane. A function that
// uses them must be marked TFC_VECTOR_CODE, and may run only where generated code may. Besides
// these three, an architecture's leaf defines:
//
//   Floats load_floats(const float*)            Floats all_lanes(float)
//   Floats load_floats(const std::uint8_t*)     Floats absolute(Floats)
//   void store_floats(float*, Floats)           bool has_nan(Floats)
//   LaneMask load_lane_mask(const int32_t*)     bool any_lane(LaneMask)
//
// No address needs any alignment.
#pragma once

#ifdef __x86_64__
#include "support/platform/x86/floats.hpp"
#elifdef __aarch64__
#include "support/platform/arm64/floats.hpp"
#endif

#include "support/integers.hpp"

namespace tfc {

inline constexpr Int kFloatLanes = sizeof(Floats) / sizeof(float);
/// On any architecture. Planners count on this, so that a plan does not depend on their machine.
inline constexpr Int kMostFloatLanes = 8;
static_assert(kFloatLanes <= kMostFloatLanes);

}  // namespace tfc
