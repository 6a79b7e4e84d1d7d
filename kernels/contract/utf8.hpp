// Reads and writes single characters of UTF-8.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "support/integers.hpp"

namespace tfc {

using CodePoint = std::int32_t;

inline constexpr CodePoint kLastAscii = 0x7F;
inline constexpr CodePoint kLastCodePoint = 0x10FFFF;
inline constexpr CodePoint kReplacementCharacter = 0xFFFD;
inline constexpr CodePoint kNoCodePoint = -1;
/// How many bits of a code point each byte after the first has.
inline constexpr int kContinuationBits = 6;

constexpr bool is_surrogate(CodePoint point) { return point >= 0xD800 && point <= 0xDFFF; }
/// Whether an encoding may hold it.
constexpr bool is_scalar_value(CodePoint point) {
  return point >= 0 && point <= kLastCodePoint && !is_surrogate(point);
}
constexpr bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

struct Character {
  /// kNoCodePoint for bytes that are not valid.
  CodePoint point = kNoCodePoint;
  Int bytes = 1;
};

enum class Surrogates : std::uint8_t { kInvalid, kValid };

/// The first character of `text`, which is not empty. An invalid one has all the bytes with which
/// a valid one could begin, and at least one.
constexpr Character first_in_utf8(std::string_view text,
                                  Surrogates surrogates = Surrogates::kInvalid) {
  const CodePoint lead = static_cast<unsigned char>(text[0]);
  if (lead <= kLastAscii) return {lead};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const int length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  const CodePoint least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  CodePoint point = lead & (0x7F >> length);
  for (int taken = 1; taken < length; ++taken) {
    if (taken == std::ssize(text) || !is_continuation(text[taken])) return {.bytes = taken};
    point = (point << kContinuationBits) | (text[taken] & 0x3F);
    const CodePoint lowest = point << (kContinuationBits * (length - 1 - taken));
    if (lowest < least || lowest > kLastCodePoint) return {};
    if (surrogates == Surrogates::kInvalid && is_surrogate(lowest)) return {};
  }
  return {point, length};
}

class Utf8Bytes {
 public:
  constexpr explicit Utf8Bytes(CodePoint point)
      : length_(point <= kLastAscii ? 1
                : point < 0x800     ? 2
                : point < 0x10000   ? 3
                                    : 4) {
    for (int place = length_ - 1; place > 0; --place, point >>= kContinuationBits)
      bytes_[place] = static_cast<char>(0x80 | (point & 0x3F));
    bytes_[0] = static_cast<char>(length_ == 1 ? point : (0xFF00 >> length_) | point);
  }
  constexpr std::string_view view() const { return {bytes_.data(), bytes_.data() + length_}; }

 private:
  std::array<char, 4> bytes_{};
  int length_;
};

}  // namespace tfc
