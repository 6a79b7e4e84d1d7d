// A hash table of strings, as it lies in a plan. The compiler fills it, so loading costs nothing.
//
// A slot holds one more than the number of a key, or 0. A key is sought from the slot that the
// upper half of its FarmHash picks, and then in those that follow, round the end.
#pragma once

#include "kernels/contract/string_hashes.hpp"
#include "kernels/contract/string_memory.hpp"

namespace tfc {

struct StringTable {
  std::span<const StringRef> keys;
  std::span<const std::int32_t> slots;
  const StringMemory* strings = nullptr;

  /// The slot that has the key, or else the first empty one. -1 if there is neither.
  Int slot_for(std::string_view sought) const {
    std::size_t slot = ((farm_hash(sought) >> 32U) * slots.size()) >> 32U;
    for (std::size_t rest = slots.size(); rest > 0; --rest) {
      const Int key = key_in(slot);
      if (key == std::ssize(keys) || (*strings)[keys[key]] == sought) return static_cast<Int>(slot);
      slot = slot + 1 < slots.size() ? slot + 1 : 0;
    }
    return -1;
  }

  /// The number of the key, or that of all keys if it is not there.
  Int find(std::string_view sought) const {
    const Int slot = slot_for(sought);
    return slot < 0 ? std::ssize(keys) : key_in(slot);
  }

 private:
  Int key_in(std::size_t slot) const {
    return slots[slot] > 0 && slots[slot] <= std::ssize(keys) ? slots[slot] - 1 : std::ssize(keys);
  }
};

}  // namespace tfc
