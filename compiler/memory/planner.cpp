// Greedy placement at the lowest free offset, in several orders; the smallest arena wins.

#include "compiler/memory/planner.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/memory/occupancy.hpp"
#include "support/buffer.hpp"

namespace tfc {
namespace {

// Very large graphs get fewer repairs and shorter searches, so that the time stays about linear.
constexpr Int kMostRepairs = 24;
constexpr Int kRepairedBuffers = 200'000;
constexpr Int kWork = 4'000'000;
constexpr Int kFewestGaps = 32;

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

MemoryPlan placed_in_order(std::span<const Lifetime> buffers, const Ints& order, Int steps) {
  MemoryPlan plan{.offsets = Ints(buffers.size())};
  Occupancy occupancy(steps);
  const Int most_gaps = std::max(kWork / std::max<Int>(std::ssize(order), 1), kFewestGaps);
  for (const Int index : order) {
    const Lifetime& buffer = buffers[index];
    plan.offsets[index] = occupancy.place(buffer, most_gaps);
    plan.arena_bytes = std::max(plan.arena_bytes, plan.offsets[index] + buffer.bytes);
  }
  return plan;
}

}  // namespace

MemoryPlan plan_memory(std::span<const Lifetime> buffers) {
  std::vector<Lifetime> aligned(buffers.begin(), buffers.end());
  for (Lifetime& buffer : aligned) buffer.bytes = round_up(buffer.bytes, kAlignment);
  const Int bound = peak_of(aligned);
  Ints order;
  Int steps = 0;
  for (Int index = 0; index < std::ssize(aligned); ++index) {
    if (aligned[index].bytes > 0) order.push_back(index);
    steps = std::max(steps, aligned[index].last + 1);
  }
  std::ranges::stable_sort(order, std::greater(), [&](Int index) { return aligned[index].bytes; });

  MemoryPlan best = placed_in_order(aligned, order, steps);
  // The buffer that sticks out furthest goes first in the next attempt.
  MemoryPlan plan = best;
  const Int repairs = std::min(kMostRepairs, kRepairedBuffers / (std::ssize(order) + 1));
  for (Int repair = 0; repair < repairs && best.arena_bytes > bound; ++repair) {
    const auto top = std::ranges::max_element(
        order, {}, [&](Int index) { return plan.offsets[index] + aligned[index].bytes; });
    std::rotate(order.begin(), top, top + 1);
    plan = placed_in_order(aligned, order, steps);
    if (plan.arena_bytes < best.arena_bytes) best = plan;
  }
  best.lower_bound_bytes = bound;
  return best;
}

}  // namespace tfc
