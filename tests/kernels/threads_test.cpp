#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <stdexcept>
#include <vector>

#include "kernels/threads/parallel.hpp"
#include "kernels/threads/work_queue.hpp"

namespace tfc {
namespace {

TEST(WorkQueue, OneThreadTakesOverAllThatTheOthersLeave) {
  WorkQueue queue(3, 100);
  std::vector<int> taken(100);
  while (const std::optional<Int> item = queue.next(1)) ++taken.at(*item);
  EXPECT_EQ(taken, std::vector(100, 1));
}

TEST(WorkQueue, EachItemIsTakenOnce) {
  constexpr Int kItems = 200'000;
  WorkQueue queue(4, kItems, 3);
  std::vector<std::atomic<int>> taken(kItems);
  parallel(4, [&](Int thread) {
    while (const std::optional<Int> item = queue.next(thread)) ++taken.at(*item);
  });
  EXPECT_EQ(
      std::ranges::count(taken, 1, [](const std::atomic<int>& times) { return times.load(); }),
      kItems);
}

TEST(Parallel, PassesOnAnException) {
  const auto body = [](Int thread) {
    if (thread == 2) throw std::runtime_error("refused");
  };
  EXPECT_THROW(parallel(3, body), std::runtime_error);
}

TEST(Parallel, FlushesDenormalsOnlyWithinTheScope) {
  const auto flushing_threads = [] {
    std::atomic<int> count = 0;
    parallel(2, [&](Int /*thread*/) {
      const volatile float smallest = std::numeric_limits<float>::min();
      count += smallest / 2 == 0 ? 1 : 0;
    });
    return count.load();
  };
  EXPECT_EQ(flushing_threads(), 0);
  for (const Int onednn_threads : {1, 2}) {
    const FlushDenormalsScope scope(onednn_threads);
    EXPECT_EQ(flushing_threads(), 2);
  }
  EXPECT_EQ(flushing_threads(), 0);
}

}  // namespace
}  // namespace tfc
