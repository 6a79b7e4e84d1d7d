#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "compiler/memory/planner.hpp"

namespace tfc {
namespace {

TEST(MemoryPlanner, LiveBuffersNeverOverlap) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 generator(seed);
    const auto below = [&](Int end) { return static_cast<Int>(generator() % end); };
    std::vector<Lifetime> buffers(below(40));
    for (Lifetime& buffer : buffers) {
      buffer = {.bytes = below(5000), .first = below(30)};
      buffer.last = buffer.first + below(8);
    }
    const MemoryPlan plan = plan_memory(buffers);
    EXPECT_GE(plan.arena_bytes, plan.lower_bound_bytes);
    const auto end_of = [&](std::size_t i) { return plan.offsets[i] + buffers[i].bytes; };
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      ASSERT_EQ(plan.offsets[i] % 64, 0);
      ASSERT_GE(plan.offsets[i], 0);
      ASSERT_LE(end_of(i), plan.arena_bytes);
      for (std::size_t j = 0; j < i; ++j) {
        const bool share_a_step =
            buffers[i].first <= buffers[j].last && buffers[j].first <= buffers[i].last;
        const bool share_a_byte =
            std::max(plan.offsets[i], plan.offsets[j]) < std::min(end_of(i), end_of(j));
        ASSERT_FALSE(share_a_step && share_a_byte) << "seed " << seed;
      }
    }
  }
}

TEST(MemoryPlanner, AChainNeedsOnlyItsLargestPair) {
  const MemoryPlan plan =
      plan_memory({{{640, 0, 1}, {128, 1, 2}, {512, 2, 3}, {576, 3, 4}, {64, 4, 5}}});
  EXPECT_EQ(plan.lower_bound_bytes, 512 + 576);
  EXPECT_EQ(plan.arena_bytes, 512 + 576);
}

}  // namespace
}  // namespace tfc
