#include "compiler/emit/arena.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/contract/limits.hpp"
#include "compiler/emit/arena_verifier.hpp"

namespace tfc {
namespace {

/// Empty for a storage that no step touches, or that is not in the arena.
std::vector<Lifetime> lifetimes_of(const Schedule& schedule) {
  std::vector<Lifetime> lifetimes(schedule.storages.size(), {.first = kNone, .last = kNone});
  for (const auto& [time, step] : std::views::enumerate(schedule.steps)) {
    Ints slots = step.slots;
    slots.push_back(step.guard);
    std::erase(slots, kNone);
    for (const Int slot : slots) {
      const Int storage = schedule.slots[slot].storage;
      if (schedule.storages[storage].space != Space::Arena) continue;
      const Int first = lifetimes[storage].first;
      lifetimes[storage] = {.bytes = schedule.storages[storage].bytes,
                            .first = first == kNone ? time : first,
                            .last = time};
    }
  }
  return lifetimes;
}

/// The storage that the step's result can take over, if any.
Int donor_of(const Schedule& schedule, Int time, const std::vector<Lifetime>& lifetimes) {
  const ScheduledStep& step = schedule.steps[time];
  if (step.choice.offer.in_place.empty()) return kNone;
  const Slot& result = schedule.slots[step.slots[step.step.result()]];
  if (lifetimes[result.storage].first != time) return kNone;
  for (const Int input : step.choice.offer.in_place) {
    const Slot& slot = schedule.slots[step.slots[input]];
    if (lifetimes[slot.storage].last == time &&
        lifetimes[slot.storage].bytes == lifetimes[result.storage].bytes &&
        schedule.may_overwrite(step, slot.storage)) {
      return slot.storage;
    }
  }
  return kNone;
}

}  // namespace

MemoryPlan plan_arena(const Schedule& schedule, bool in_place) {
  const std::vector<Lifetime> own = lifetimes_of(schedule);
  std::vector<Lifetime> joined = own;
  Ints owner = iota(std::ssize(own));
  for (Int time = 0; in_place && time < std::ssize(schedule.steps); ++time) {
    const Int donor = donor_of(schedule, time, own);
    if (donor == kNone) continue;
    const ScheduledStep& step = schedule.steps[time];
    const Int heir = schedule.slots[step.slots[step.step.result()]].storage;
    owner[heir] = owner[donor];
    joined[owner[heir]].last = own[heir].last;
    joined[heir].bytes = 0;
  }
  MemoryPlan plan = plan_memory(joined);
  check_limit(plan.arena_bytes, kMaxArenaBytes, "bytes of arena");
  plan.offsets = permuted(plan.offsets, owner);
  verify_arena(schedule, plan.offsets);
  return plan;
}

}  // namespace tfc
