#include "compiler/emit/arena_verifier.hpp"

#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

/// Leaves out storages that are empty or not in the arena.
Ints storages_touched_by(const Schedule& schedule, const ScheduledStep& step) {
  Ints slots = step.slots;
  slots.push_back(step.guard);
  std::erase(slots, kNone);
  Ints storages;
  for (const Int slot : slots) {
    const Int number = schedule.slots[slot].storage;
    const Storage& storage = schedule.storages[number];
    if (storage.space == Space::Arena && storage.bytes > 0) storages.push_back(number);
  }
  return storages;
}

}  // namespace

void verify_arena(const Schedule& schedule, const Ints& offsets) {
  // The storages that are whole, by the offsets at which they end.
  std::map<Int, Int> intact;
  std::vector<bool> is_laid(offsets.size());
  Ints overwritten_at(offsets.size(), kNone);
  for (const auto& [time, step] : std::views::enumerate(schedule.steps)) {
    const Ints storages = storages_touched_by(schedule, step);
    for (const Int storage : storages) {
      if (is_laid[storage]) continue;
      is_laid[storage] = true;
      const Int end = offsets[storage] + schedule.storages[storage].bytes;
      for (auto other = intact.upper_bound(offsets[storage]);
           other != intact.end() && offsets[other->second] < end; other = intact.erase(other))
        overwritten_at[other->second] = time;
      intact[end] = storage;
    }
    for (const Int storage : storages) {
      if (overwritten_at[storage] == kNone) continue;
      const bool is_in_place =
          overwritten_at[storage] == time && schedule.may_overwrite(step, storage) &&
          offsets[storage] == offsets[schedule.slots[step.slots[step.step.result()]].storage];
      require(is_in_place,
              "a fault in tfc's arena; please report it, and try -O0: step {} overwrites storage "
              "{}, which step {} needs",
              overwritten_at[storage], storage, time);
    }
  }
}

}  // namespace tfc
