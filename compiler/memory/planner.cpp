// Greedy placement at the lowest free offset, in several orders; the smallest arena wins.

#include "compiler/memory/planner.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "support/buffer.hpp"

namespace tfc {
namespace {

constexpr Int kRepairs = 24;

Int peak_of(std::span<const Lifetime> buffers) {
  std::map<Int, Int> changes;
  for (const Lifetime& buffer : buffers) {
    changes[buffer.first] += buffer.bytes;
    changes[buffer.last + 1] -= buffer.bytes;
  }
  Int peak = 0;
  for (Int live = 0; const auto& [step, change] : changes) peak = std::max(peak, live += change);
  return peak;
}

MemoryPlan placed_in_order(std::span<const Lifetime> buffers, const std::vector<Int>& order) {
  MemoryPlan plan{.offsets = std::vector<Int>(buffers.size())};
  std::vector<Int> by_offset;
  for (const Int index : order) {
    const Lifetime& buffer = buffers[index];
    Int& offset = plan.offsets[index];
    for (const Int other : by_offset) {
      if (buffers[other].last < buffer.first || buffer.last < buffers[other].first) continue;
      if (offset + buffer.bytes <= plan.offsets[other]) break;
      offset = std::max(offset, plan.offsets[other] + buffers[other].bytes);
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, offset, {},
                                              [&](Int other) { return plan.offsets[other]; }),
                     index);
    plan.arena_bytes = std::max(plan.arena_bytes, offset + buffer.bytes);
  }
  return plan;
}

}  // namespace

MemoryPlan plan_memory(std::span<const Lifetime> buffers) {
  std::vector<Lifetime> aligned(buffers.begin(), buffers.end());
  for (Lifetime& buffer : aligned) buffer.bytes = round_up(buffer.bytes, kAlignment);
  const Int bound = peak_of(aligned);
  std::vector<Int> order(aligned.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](Int index) { return aligned[index].bytes; });

  MemoryPlan best = placed_in_order(aligned, order);
  // The buffer that sticks out furthest goes first in the next attempt.
  MemoryPlan plan = best;
  for (Int repair = 0; repair < kRepairs && best.arena_bytes > bound; ++repair) {
    const auto top = std::ranges::max_element(
        order, {}, [&](Int index) { return plan.offsets[index] + aligned[index].bytes; });
    std::rotate(order.begin(), top, top + 1);
    plan = placed_in_order(aligned, order);
    if (plan.arena_bytes < best.arena_bytes) best = plan;
  }
  best.lower_bound_bytes = bound;
  return best;
}

}  // namespace tfc
