// The immediates of AArch64's instructions: which values each kind takes, and where its bits go.
#pragma once

#include <cstdint>

#include "support/integers.hpp"

namespace tfc::jit::arm64 {

struct Field {
  /// It takes the multiples of `step` from `least` to `most`.
  Int least = 0;
  Int most = 0;
  Int step = 1;
  /// The instruction's bits for a value, which is given in steps.
  Int (*bits_of)(Int) = [](Int) { return Int{0}; };
  /// The register m lies from this bit on, and its number is below `m_limit`.
  Int m_shift = 16;
  Int m_limit = 32;

  constexpr bool takes(Int value) const {
    return least <= value && value <= most && value % step == 0;
  }
};

// NOLINTBEGIN(hicpp-signed-bitwise): a signed field takes the low bits of a negative number

/// `kWidth` bits from bit `kShift` on.
template <int kShift, int kWidth>
constexpr Int at_bits(Int value) {
  return (value & ((Int{1} << kWidth) - 1)) << kShift;
}

template <int kShift, int kWidth>
constexpr Field unsigned_field(Int step = 1) {
  return {
      .most = ((Int{1} << kWidth) - 1) * step, .step = step, .bits_of = at_bits<kShift, kWidth>};
}

template <int kShift, int kWidth>
constexpr Field signed_field(Int step, Int m_shift = 16) {
  constexpr Int kHalf = Int{1} << (kWidth - 1);
  return {.least = -kHalf * step,
          .most = (kHalf - 1) * step,
          .step = step,
          .bits_of = at_bits<kShift, kWidth>,
          .m_shift = m_shift};
}

inline constexpr Field kTwelveBits = unsigned_field<10, 12>();
inline constexpr Field kSixteenBits = unsigned_field<5, 16>();
inline constexpr Field kBitNumber = unsigned_field<16, 6>();
inline constexpr Field kBitCount{
    .least = 1, .most = 63, .bits_of = [](Int count) { return at_bits<10, 6>(count - 1); }};

// Offsets, in bytes.

template <Int kBytes>
inline constexpr Field kScaledOffset = unsigned_field<10, 12>(kBytes);
inline constexpr Field kShortOffset = signed_field<12, 9>(1);
template <Int kBytes>
inline constexpr Field kPairOffset = signed_field<15, 7>(kBytes, 10);
inline constexpr Field kNearBranch = signed_field<5, 19>(4);
inline constexpr Field kFarBranch = signed_field<0, 26>(4);

// Shifts of elements that have `kBits`.

template <Int kBits>
inline constexpr Field kLeftShift{.most = kBits - 1, .bits_of = at_bits<16, 5>};
template <Int kBits>
inline constexpr Field kRightShift{
    .least = 1, .most = kBits, .bits_of = [](Int count) { return at_bits<16, 5>(kBits - count); }};

// Numbers of lanes.

/// Of a product's second factor. That of eight lanes takes the top bit of the register's number.
inline constexpr Field kLaneOfFour{
    .most = 3, .bits_of = [](Int lane) { return at_bits<11, 1>(lane / 2) | at_bits<21, 1>(lane); }};
inline constexpr Field kLaneOfEight{
    .most = 7,
    .bits_of = [](Int lane) { return at_bits<11, 1>(lane / 4) | at_bits<20, 2>(lane); },
    .m_limit = 16};
template <Int kBytes>
inline constexpr Field kElement{.most = 16 / kBytes - 1,
                                .bits_of = [](Int lane) { return at_bits<17, 4>(lane * kBytes); }};
template <Int kBytes>
inline constexpr Field kLaneInMemory{.most = 16 / kBytes - 1, .bits_of = [](Int lane) {
                                       return at_bits<30, 1>(lane * kBytes / 8) |
                                              at_bits<10, 3>(lane * kBytes);
                                     }};

// NOLINTEND(hicpp-signed-bitwise)

}  // namespace tfc::jit::arm64
