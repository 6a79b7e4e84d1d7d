// The leaf of support/platform/floats.hpp, in AVX2, which every x86 target has.
#pragma once

#include <immintrin.h>

#include <cstdint>

#define TFC_VECTOR_CODE [[gnu::target("avx2")]]

namespace tfc {

using Floats [[gnu::vector_size(32)]] = float;
using LaneMask [[gnu::vector_size(32)]] = std::int32_t;

TFC_VECTOR_CODE inline Floats load_floats(const float* values) { return _mm256_loadu_ps(values); }

TFC_VECTOR_CODE inline Floats load_floats(const std::uint8_t* values) {
  return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(values)));
}

TFC_VECTOR_CODE inline void store_floats(float* to, Floats values) { _mm256_storeu_ps(to, values); }

TFC_VECTOR_CODE inline LaneMask load_lane_mask(const std::int32_t* lanes) {
  return reinterpret_cast<LaneMask>(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(lanes)));
}

TFC_VECTOR_CODE inline bool any_lane(LaneMask mask) {
  return _mm256_movemask_ps(reinterpret_cast<Floats>(mask)) != 0;
}

TFC_VECTOR_CODE inline Floats all_lanes(float value) { return _mm256_set1_ps(value); }

TFC_VECTOR_CODE inline Floats absolute(Floats values) {
  return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), values);
}

TFC_VECTOR_CODE inline bool has_nan(Floats values) {
  return _mm256_movemask_ps(_mm256_cmp_ps(values, values, _CMP_UNORD_Q)) != 0;
}

}  // namespace tfc
