// Eight floats at a time, for the loops that are written in C++. Every target has AVX2.
#pragma once

#include <immintrin.h>

#include <cstdint>

namespace tfc::jit {

using Floats [[gnu::vector_size(32)]] = float;
/// What comparing floats gives: all bits or none in each lane.
using LaneMask [[gnu::vector_size(32)]] = std::int32_t;

[[gnu::target("avx2")]] inline Floats load_floats(const float* values) {
  return _mm256_loadu_ps(values);
}

[[gnu::target("avx2")]] inline Floats load_floats(const std::uint8_t* values) {
  return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(values)));
}

[[gnu::target("avx2")]] inline void store_floats(float* to, Floats values) {
  _mm256_storeu_ps(to, values);
}

[[gnu::target("avx2")]] inline LaneMask load_lane_mask(const std::int32_t* lanes) {
  return reinterpret_cast<LaneMask>(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(lanes)));
}

[[gnu::target("avx2")]] inline bool any_lane(LaneMask mask) {
  return _mm256_movemask_ps(reinterpret_cast<Floats>(mask)) != 0;
}

[[gnu::target("avx2")]] inline Floats magnitude(Floats values) {
  return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), values);
}

[[gnu::target("avx2")]] inline bool has_nan(Floats values) {
  return _mm256_movemask_ps(_mm256_cmp_ps(values, values, _CMP_UNORD_Q)) != 0;
}

}  // namespace tfc::jit
