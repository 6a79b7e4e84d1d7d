// The leaf of support/platform/floats.hpp, in NEON, which every AArch64 CPU has.
#pragma once

#include <arm_neon.h>

#include <cstdint>
#include <cstring>

#define TFC_VECTOR_CODE

namespace tfc {

using Floats [[gnu::vector_size(16)]] = float;
using LaneMask [[gnu::vector_size(16)]] = std::int32_t;

inline Floats load_floats(const float* values) { return vld1q_f32(values); }

inline Floats load_floats(const std::uint8_t* values) {
  std::uint32_t four = 0;
  std::memcpy(&four, values, sizeof four);
  return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four)))));
}

inline void store_floats(float* to, Floats values) { vst1q_f32(to, values); }

inline LaneMask load_lane_mask(const std::int32_t* lanes) { return vld1q_s32(lanes); }

inline bool any_lane(LaneMask mask) { return vminvq_s32(mask) < 0; }

inline Floats all_lanes(float value) { return vdupq_n_f32(value); }

inline Floats absolute(Floats values) { return vabsq_f32(values); }

inline bool has_nan(Floats values) { return vminvq_u32(vceqq_f32(values, values)) == 0; }

}  // namespace tfc
