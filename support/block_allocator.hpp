// Hands out blocks from a row of equal units, and takes them back, each in constant time.
//
// This is "two-level segregated fit" (TLSF): free blocks merge with their neighbours, and are
// listed by size. The lists may lie apart from the row, which lets it manage memory that is not
// writable.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "support/integers.hpp"

namespace tfc {

class BlockAllocator {
 public:
  static constexpr Int kMostUnits = INT32_MAX;
  /// The first and the last unit of a free block have a tag of this size.
  static constexpr Int kTagBytes = 16;
  static constexpr Int bitmap_bytes(Int units) { return round_up(ceil_div(units, 8), kTagBytes); }

  /// `tags` has kTagBytes for each unit. Those of a block in use are never touched, so `tags` may
  /// be the row itself. `bitmap` has `bitmap_bytes` of zeros.
  BlockAllocator(std::byte* tags, std::byte* bitmap);

  /// The first unit of a block of `units`, which is at least 1. If no hole is large enough, `end`
  /// moves, but never beyond `limit`.
  std::optional<Int> allocate(Int units, Int limit);
  void release(Int first, Int units);

  /// Just past the last unit that is in use.
  Int end() const { return end_; }
  Int used_units() const { return used_units_; }

 private:
  enum Field : std::uint8_t { kUnits, kNext, kPrevious };
  static constexpr Int kNoBlock = -1;
  static constexpr Int kClasses = 256;

  /// A hole of at least `units`, or kNoBlock.
  Int find_hole(Int units) const;
  void add_hole(Int first, Int units);
  /// Returns its units.
  Int remove_hole(Int first);

  Int tag(Int unit, Field field) const;
  void set_tag(Int unit, Field field, Int value);

  std::int32_t* tags_;
  /// A bit for each unit, which is set at both ends of each hole.
  std::uint64_t* edges_;
  /// The first hole of each class of sizes, and a bit for each class that has one.
  std::array<std::int32_t, kClasses> holes_{};
  std::array<std::uint64_t, kClasses / 64> has_holes_{};
  Int end_ = 0;
  Int used_units_ = 0;
};

}  // namespace tfc
