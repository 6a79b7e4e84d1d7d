// An element of a tensor of strings. It has a fixed width, so every op that moves elements moves
// strings too, and a part of a string needs no copy.
#pragma once

#include <cstdint>

#include "support/integers.hpp"

namespace tfc {

/// Where a string's bytes lie: among the plan's weights, or in the heap of the run. All bits zero
/// is the empty string. Any bits are safe, since they are checked where they are followed.
class StringRef {
  // From the lowest bit up: the length, the offset, and whether it is a constant.
  static constexpr unsigned kLengthBits = 27;
  static constexpr unsigned kOffsetBits = 36;

 public:
  static constexpr Int kMostBytes = (Int{1} << kLengthBits) - 1;
  /// The most bytes of weights or of heap that references can reach.
  static constexpr Int kReach = (Int{1} << kOffsetBits) - 1;

  StringRef() = default;
  static StringRef in_heap(Int offset, Int length) {
    return StringRef((static_cast<std::uint64_t>(offset) << kLengthBits) |
                     static_cast<std::uint64_t>(length));
  }
  static StringRef in_constants(Int offset, Int length) {
    return StringRef(in_heap(offset, length).bits_ | kConstantBit);
  }

  bool is_constant() const { return (bits_ & kConstantBit) != 0; }
  Int offset() const { return static_cast<Int>((bits_ & ~kConstantBit) >> kLengthBits); }
  Int length() const { return static_cast<Int>(bits_ & static_cast<std::uint64_t>(kMostBytes)); }
  /// `count` bytes, from `first` bytes further on.
  StringRef part(Int first, Int count) const {
    return StringRef((bits_ & kConstantBit) | in_heap(offset() + first, count).bits_);
  }

 private:
  static constexpr std::uint64_t kConstantBit = std::uint64_t{1} << (kLengthBits + kOffsetBits);

  explicit StringRef(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits_ = 0;
};

}  // namespace tfc
