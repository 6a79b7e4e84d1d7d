// Eight floats at a time, for the few hot loops that are written in C++.
//
// A function that uses them must be marked TFC_VECTOR_CODE, and may run only where generated code
// may. Besides that macro, an architecture's leaf defines:
//
//   Floats load_floats(const float*)            Floats all_lanes(float)
//   Floats load_floats(const std::uint8_t*)     Floats absolute(Floats)
//   void store_floats(float*, Floats)           bool has_nan(Floats)
//   LaneMask load_lane_mask(const int32_t*)     bool any_lane(LaneMask)
//
// No address needs any alignment.
#pragma once

#include <cstdint>

namespace tfc {

using Floats [[gnu::vector_size(32)]] = float;
/// What comparing floats gives: all bits or none in each lane.
using LaneMask [[gnu::vector_size(32)]] = std::int32_t;

}  // namespace tfc

#ifdef __x86_64__
#include "support/platform/x86/floats.hpp"
#endif
