#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <limits>
#include <set>
#include <stdexcept>
#include <thread>
#include <vector>

#include "kernels/threads/team.hpp"
#include "support/platform/control_word.hpp"

namespace tfc {
namespace {

Int count_of_ones(const std::vector<std::atomic<int>>& counts) {
  return std::ranges::count(counts, 1, [](const std::atomic<int>& count) { return count.load(); });
}

TEST(WorkQueue, OneThreadTakesOverAllThatTheOthersLeave) {
  WorkQueue::Memory memory(70);
  WorkQueue queue(memory, 70, 100);
  std::vector<int> taken(100);
  while (const std::optional<Int> item = queue.next(1)) ++taken.at(*item);
  EXPECT_EQ(taken, std::vector(100, 1));
}

TEST(WorkQueue, AThreadStealsWithinItsCacheFirst) {
  WorkQueue::Memory memory(4);
  for (Int thread = 0; thread < 4; ++thread) memory.place(thread, thread % 2);
  WorkQueue queue(memory, 4, 8);
  std::vector<Int> order;
  while (const std::optional<Int> item = queue.next(1)) order.push_back(*item);
  EXPECT_EQ(order, (std::vector<Int>{2, 3, 6, 7, 4, 5, 0, 1}));
}

TEST(WorkQueue, LeavesTooFewItemsToAThreadThatHasBegun) {
  WorkQueue::Memory memory(2);
  WorkQueue queue(memory, 2, 14, 3);
  EXPECT_EQ(queue.next(0), 0);
  std::vector<Int> order;
  while (const std::optional<Int> item = queue.next(1)) order.push_back(*item);
  EXPECT_EQ(order, (std::vector<Int>{7, 8, 9, 10, 11, 12, 13, 4, 5, 6}));
}

TEST(WorkQueue, EachItemIsTakenOnce) {
  Team team(70);
  for (const auto& [threads, items] : {std::pair<Int, Int>{4, 200'000}, {70, 5000}, {70, 9}}) {
    WorkQueue queue = team.queue(threads, items, 3);
    std::vector<std::atomic<int>> taken(items);
    team.run(threads, [&](Int thread) {
      while (const std::optional<Int> item = queue.next(thread)) ++taken.at(*item);
    });
    EXPECT_EQ(count_of_ones(taken), items);
  }
}

/// The counts are plain, so that ThreadSanitizer sees whether the barrier orders them.
TEST(Team, MakesEachCallOnceWhoeverClaimsIt) {
  for (const auto& [threads, rounds] : {std::pair<Int, Int>{5, 20'000}, {40, 400}}) {
    Team team(threads);
    for (Int round = 0; round < rounds; ++round) {
      std::vector<int> calls(1 + round % threads);
      team.run(std::ssize(calls), [&](Int thread) { ++calls.at(thread); });
      ASSERT_EQ(std::ranges::count(calls, 1), std::ssize(calls));
    }
  }
}

TEST(Team, WakesEveryWorkerThatHasACall) {
  Team team(40);
  for (const Int threads : {3, 40, 33, 2, 32}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::vector<std::thread::id> callers(threads);
    // It holds the caller, which so takes nothing back.
    std::latch all(threads);
    team.run(threads, [&](Int thread) {
      callers[thread] = std::this_thread::get_id();
      all.arrive_and_wait();
    });
    EXPECT_EQ(std::ssize(std::set(callers.begin(), callers.end())), threads);
  }
}

TEST(Team, PassesOnAnException) {
  const auto body = [](Int thread) {
    if (thread == 2) throw std::runtime_error("refused");
  };
  Team team(3);
  EXPECT_THROW(team.run(3, body), std::runtime_error);
  EXPECT_NO_THROW(team.run(2, body));
  EXPECT_THROW(team.run(3, body), std::runtime_error);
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
