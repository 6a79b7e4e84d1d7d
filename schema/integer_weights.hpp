// A MatMul with a `row_limit`: how it rounds its rows, and how it holds weights of four bits.
//
// With r the largest magnitude in a row plus kLeastReach, each result is
//
//     float(sum of round(x * (row_limit / r)) * weight) * (r / row_limit)
//
// Ties round to even, and the sum wraps in int32. A row with a NaN or an infinity gives only NaN.
#pragma once

#include <cstdint>

#include "schema/types.hpp"

namespace tfc {

inline constexpr Int kMostRowLimit = 32767;
/// It keeps the factors of a row of zeros finite.
inline constexpr float kLeastReach = 1e-30F;

/// Whether a product with these dtypes has narrow weights for rows of float32.
inline bool is_narrower(DType weights, DType input) {
  return input == DType::F32 && weights != DType::F32;
}

/// int4 weights are a matrix of int32, in which each column has nine elements for each block of 64
/// channels. In all nine, the lower half serves the even channels and the upper half the odd ones,
/// which are the block's two groups.
///
/// A half of the first element has the group's unsigned multiplier in its lower byte, and its
/// signed offset in the upper. A half of each further element has four codes, the lowest first:
///
///     weight = code * multiplier + 16 * offset
namespace int4 {

inline constexpr DType kDType = DType::I32;
inline constexpr Int kBlockChannels = 64;
inline constexpr Int kGroupChannels = 32;
inline constexpr Int kBlockRows = 9;
inline constexpr Int kCodeBits = 4;
inline constexpr Int kCodesPerHalf = 4;
inline constexpr Int kLargestCode = 15;
inline constexpr Int kOffsetUnit = 16;

inline Int rows_for(Int depth) { return ceil_div(depth, kBlockChannels) * kBlockRows; }

/// Where a channel has its code: a row of the matrix, and the lowest bit there.
struct Place {
  Int row = 0;
  Int shift = 0;
};

inline Place place_of(Int channel) {
  const Int pair = channel % kBlockChannels / 2;
  return {.row = channel / kBlockChannels * kBlockRows + 1 + pair / kCodesPerHalf,
          .shift = channel % 2 * 16 + pair % kCodesPerHalf * kCodeBits};
}

/// `factors` is the first element of the channel's block, and `codes` the one at its place.
inline Int weight_of(std::uint32_t factors, std::uint32_t codes, Int channel) {
  const std::uint32_t half = factors >> static_cast<unsigned>(channel % 2 * 16);
  const Int code = (codes >> static_cast<unsigned>(place_of(channel).shift)) % (kLargestCode + 1);
  return code * static_cast<std::uint8_t>(half) +
         kOffsetUnit * static_cast<std::int8_t>(half >> 8U);
}

}  // namespace int4
}  // namespace tfc
