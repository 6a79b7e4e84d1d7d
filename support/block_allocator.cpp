#include "support/block_allocator.hpp"

#include <bit>

namespace tfc {
namespace {

constexpr Int kFieldsPerTag = BlockAllocator::kTagBytes / sizeof(std::int32_t);

/// Each size below 16 has a class of its own. From there on, each doubling has eight.
Int size_class_of(Int units) {
  const Int shift = units < 16 ? 0 : std::bit_width(static_cast<std::uint64_t>(units)) - 4;
  return 8 * shift + (units >> shift);
}

bool bit_at(const std::uint64_t* words, Int index) {
  return (words[index / 64] >> index % 64 & 1) != 0;
}

void set_bit_at(std::uint64_t* words, Int index, bool value) {
  const std::uint64_t bit = std::uint64_t{1} << index % 64;
  words[index / 64] = value ? words[index / 64] | bit : words[index / 64] & ~bit;
}

}  // namespace

BlockAllocator::BlockAllocator(std::byte* tags, std::byte* bitmap)
    : tags_(reinterpret_cast<std::int32_t*>(tags)),
      edges_(reinterpret_cast<std::uint64_t*>(bitmap)) {
  holes_.fill(kNoBlock);
}

// Tags may lie in free blocks, which their owner has poisoned.
[[gnu::no_sanitize("address")]] Int BlockAllocator::tag(Int unit, Field field) const {
  return tags_[unit * kFieldsPerTag + field];
}

[[gnu::no_sanitize("address")]] void BlockAllocator::set_tag(Int unit, Field field, Int value) {
  tags_[unit * kFieldsPerTag + field] = static_cast<std::int32_t>(value);
}

Int BlockAllocator::find_hole(Int units) const {
  const Int own_class = size_class_of(units);
  if (const Int first = holes_[own_class]; first != kNoBlock && tag(first, kUnits) >= units)
    return first;
  // Any hole of a higher class is large enough.
  for (Int from = own_class + 1; from < kClasses; from = round_up(from + 1, 64)) {
    const std::uint64_t higher = has_holes_[from / 64] >> from % 64;
    if (higher != 0) return holes_[from + std::countr_zero(higher)];
  }
  return kNoBlock;
}

void BlockAllocator::add_hole(Int first, Int units) {
  for (const Int edge : {first, first + units - 1}) {
    set_tag(edge, kUnits, units);
    set_bit_at(edges_, edge, true);
  }
  const Int size_class = size_class_of(units);
  const Int next = holes_[size_class];
  set_tag(first, kNext, next);
  set_tag(first, kPrevious, kNoBlock);
  if (next != kNoBlock) set_tag(next, kPrevious, first);
  holes_[size_class] = static_cast<std::int32_t>(first);
  set_bit_at(has_holes_.data(), size_class, true);
}

Int BlockAllocator::remove_hole(Int first) {
  const Int units = tag(first, kUnits);
  const Int next = tag(first, kNext);
  const Int previous = tag(first, kPrevious);
  set_bit_at(edges_, first, false);
  set_bit_at(edges_, first + units - 1, false);
  if (next != kNoBlock) set_tag(next, kPrevious, previous);
  if (previous != kNoBlock) {
    set_tag(previous, kNext, next);
  } else {
    const Int size_class = size_class_of(units);
    holes_[size_class] = static_cast<std::int32_t>(next);
    set_bit_at(has_holes_.data(), size_class, next != kNoBlock);
  }
  return units;
}

std::optional<Int> BlockAllocator::allocate(Int units, Int limit) {
  if (units > kMostUnits) return std::nullopt;
  Int first = find_hole(units);
  if (first != kNoBlock) {
    if (const Int rest = remove_hole(first) - units; rest > 0) add_hole(first + units, rest);
  } else {
    if (units > limit - end_) return std::nullopt;
    first = end_;
    end_ += units;
  }
  used_units_ += units;
  return first;
}

void BlockAllocator::release(Int first, Int units) {
  used_units_ -= units;
  Int after = first + units;
  if (first > 0 && bit_at(edges_, first - 1)) {
    first -= tag(first - 1, kUnits);
    remove_hole(first);
  }
  if (after == end_) {
    end_ = first;
    return;
  }
  if (bit_at(edges_, after)) after += remove_hole(after);
  add_hole(first, after - first);
}

}  // namespace tfc
