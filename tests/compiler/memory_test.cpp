#include <gtest/gtest.h>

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
    for (Int step = 0; step < 38; ++step) {
      std::vector<bool> is_taken(plan.arena_bytes);
      for (std::size_t i = 0; i < buffers.size(); ++i) {
        ASSERT_EQ(plan.offsets[i] % 64, 0);
        for (Int byte = 0;
             buffers[i].first <= step && step <= buffers[i].last && byte < buffers[i].bytes;
             ++byte) {
          ASSERT_FALSE(is_taken.at(plan.offsets[i] + byte)) << "seed " << seed;
          is_taken[plan.offsets[i] + byte] = true;
        }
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
