#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <limits>
#include <stdexcept>
#include <vector>

#include "kernels/threads/team.hpp"
#include "support/platform/control_word.hpp"

namespace tfc {
namespace {

Int count_of_ones(const std::vector<std::atomic<int>>& counts) {
  return std::ranges::count(counts, 1, [](const std::atomic<int>& count) { return count.load(); });
}

TEST(WorkQueue, OneThreadTakesOverAllThatTheOthersLeave) {
  std::array<WorkQueue::Share, 3> shares{};
  WorkQueue queue(shares, 100);
  std::vector<int> taken(100);
  while (const std::optional<Int> item = queue.next(1)) ++taken.at(*item);
  EXPECT_EQ(taken, std::vector(100, 1));
}

TEST(WorkQueue, EachItemIsTakenOnce) {
  constexpr Int kItems = 200'000;
  Team team(4);
  WorkQueue queue(team.shares(), kItems, 3);
  std::vector<std::atomic<int>> taken(kItems);
  team.run(4, [&](Int thread) {
    while (const std::optional<Int> item = queue.next(thread)) ++taken.at(*item);
  });
  EXPECT_EQ(count_of_ones(taken), kItems);
}

TEST(Team, MakesEachCallOnceWhoeverClaimsIt) {
  Team team(5);
  for (Int round = 0; round < 20'000; ++round) {
    std::vector<std::atomic<int>> calls(1 + round % 5);
    team.run(std::ssize(calls), [&](Int thread) { ++calls.at(thread); });
    ASSERT_EQ(count_of_ones(calls), std::ssize(calls));
  }
}

TEST(Team, PassesOnAnException) {
  const auto body = [](Int thread) {
    if (thread == 2) throw std::runtime_error("refused");
  };
  EXPECT_THROW(Team(3).run(3, body), std::runtime_error);
}

TEST(Team, FlushesDenormalsOnlyWhileItsCallerDoes) {
  Team team(2);
  const auto flushing_threads = [&] {
    std::atomic<int> count = 0;
    // It holds the caller, so that the other call is the worker's.
    std::latch both(2);
    team.run(2, [&](Int /*thread*/) {
      both.arrive_and_wait();
      const volatile float smallest = std::numeric_limits<float>::min();
      count += smallest / 2 == 0 ? 1 : 0;
    });
    return count.load();
  };
  EXPECT_EQ(flushing_threads(), 0);
  {
    const ControlWordScope scope(kKernelControlWord);
    EXPECT_EQ(flushing_threads(), 2);
  }
  EXPECT_EQ(flushing_threads(), 0);
}

}  // namespace
}  // namespace tfc
