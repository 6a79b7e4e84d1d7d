// The routine cache and the memory under it.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <random>

#include "runtime/run/executor.hpp"
#include "support/platform/pages.hpp"

namespace tfc::test {
namespace {

TEST(BlockAllocator, NeverOverlapsBlocksAndMergesAllHoles) {
  constexpr Int kUnits = 20'000;
  const AnonymousPages tags(kUnits * BlockAllocator::kTagBytes);
  const AnonymousPages bitmap(BlockAllocator::bitmap_bytes(kUnits));
  BlockAllocator allocator(tags.data(), bitmap.data());
  std::mt19937 generator(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  std::vector<Interval> blocks;
  std::vector<char> is_used(kUnits);
  const auto mark = [&](Interval block, bool value) {
    for (Int unit = block.begin; unit < block.end; ++unit) {
      ASSERT_NE(is_used.at(unit) != 0, value);
      is_used[unit] = value ? 1 : 0;
    }
    // The row is its own tags here, so the owner of a block overwrites them.
    std::memset(tags.data() + block.begin * BlockAllocator::kTagBytes, 0x55,
                block.size() * BlockAllocator::kTagBytes);
  };
  const auto release_any = [&] {
    std::swap(blocks[generator() % blocks.size()], blocks.back());
    mark(blocks.back(), false);
    allocator.release(blocks.back().begin, blocks.back().size());
    blocks.pop_back();
  };
  for (int round = 0; round < 20'000; ++round) {
    const Int units = 1 + generator() % (1U << generator() % 8);
    std::optional<Int> first;
    while (!(first = allocator.allocate(units, kUnits))) {
      // It may overlook only a hole of the block's own class, which is at most an eighth larger.
      if (round % 16 == 0) {
        ASSERT_EQ(std::search_n(is_used.begin(), is_used.end(), units + units / 8, 0),
                  is_used.end());
      }
      release_any();
    }
    mark(blocks.emplace_back(*first, *first + units), true);
  }
  while (!blocks.empty()) release_any();
  EXPECT_EQ(allocator.end(), 0);
  EXPECT_EQ(allocator.allocate(kUnits, kUnits), 0);
  EXPECT_EQ(allocator.allocate(1, kUnits), std::nullopt);
}

class SmallRoutineMemory : public testing::Test {
 protected:
  bool holds(const void* block) const {
    const auto* const address = static_cast<const std::byte*>(block);
    return std::less_equal<>()(memory.bytes().data(), address) &&
           std::less<>()(address, std::to_address(memory.bytes().end()));
  }
  bool drop_oldest() {
    if (codes.empty()) return false;
    codes.pop_front();
    return true;
  }

  const Int page = static_cast<Int>(page_bytes());
  const Int bytes = 64 * page;
  RoutineMemory memory{bytes, false, [this] { return drop_oldest(); }};
  std::deque<std::shared_ptr<void>> codes;
};

TEST_F(SmallRoutineMemory, MakesRoomForCodeAndThenGivesItsPagesToObjects) {
  const MemoryScope scope(memory);
  for (int number = 0; number < 500; ++number) {
    const std::vector code(page / 4 + number % 7 * page / 8, static_cast<std::byte>(number));
    std::shared_ptr<void> placed = executable_copy(code);
    ASSERT_TRUE(holds(placed.get()));
    ASSERT_EQ(std::memcmp(placed.get(), code.data(), code.size()), 0);
    codes.push_back(std::move(placed));
  }
  EXPECT_GT(memory.used_bytes(), bytes * 2 / 3);
  const Vector<char> large(bytes * 3 / 4, 'x');
  EXPECT_TRUE(holds(large.data()));
}

TEST_F(SmallRoutineMemory, SmallFreedBlocksGiveWayToLargeObjectsAndToCode) {
  const MemoryScope scope(memory);
  // The objects that are freed first become the spares.
  const auto leave_spares_in_the_middle = [&] {
    std::deque<Vector<char>> objects;
    while (memory.used_bytes() < bytes / 2) objects.emplace_back(1);
    for (int count = 0; count < 100; ++count) objects.pop_back();
  };
  leave_spares_in_the_middle();
  EXPECT_TRUE(holds(Vector<char>(bytes * 3 / 4).data()));
  leave_spares_in_the_middle();
  EXPECT_TRUE(holds(executable_copy(std::vector<std::byte>(bytes * 3 / 4)).get()));
  EXPECT_EQ(memory.used_bytes(), 0);
}

TEST_F(SmallRoutineMemory, TurnsToTheHeapForWhatCannotFitAndCountsIt) {
  const MemoryScope scope(memory);
  {
    const Vector<char> huge(2 * bytes, 'x');
    EXPECT_FALSE(holds(huge.data()));
    EXPECT_GT(memory.used_bytes(), 2 * bytes);
    EXPECT_FALSE(holds(executable_copy(std::vector<std::byte>(2 * bytes)).get()));
  }
  EXPECT_EQ(memory.used_bytes(), 0);
}

TEST(SharedCode, IsOneCopyOfEqualPiecesThatOutlivesTheScope) {
  const std::vector code(100, std::byte{1});
  std::shared_ptr<void> first;
  {
    SharedCodeScope scope;
    first = executable_copy(code);
    EXPECT_EQ(executable_copy(code), first);
    EXPECT_NE(executable_copy(std::span(code).first(99)), first);
    EXPECT_NE(executable_copy(std::vector(100, std::byte{2})), first);
  }
  EXPECT_EQ(std::memcmp(first.get(), code.data(), code.size()), 0);
  EXPECT_NE(executable_copy(code), first);
}

#if __has_feature(address_sanitizer)
TEST_F(SmallRoutineMemory, ShowsOverrunsAndFreedBlocksToTheSanitizer) {
  auto* const block = static_cast<volatile char*>(memory.allocate(32));
  static_cast<void>(memory.allocate(32));
  block[31] = 1;
  EXPECT_DEATH(block[32] = 1, "use-after-poison");
  memory.deallocate(const_cast<char*>(block), 32);
  EXPECT_DEATH(block[0] = 1, "use-after-poison");
}
#endif

/// The plan has 192 sizes. Its cache has room for the routines of about a third of them.
class FullCache : public testing::Test {
 protected:
  static constexpr Int kSizes = 192;

  /// How many routines must be prepared for the sizes with these numbers.
  static Int misses_in(Executor& executor, Interval sizes) {
    const Int before = executor.cache()->misses();
    for (Int size = sizes.begin; size < sizes.end; ++size) {
      executor.set_input_shape(0, std::array{1 + size % 4, 1 + size / 4});
      executor.prepare();
    }
    return executor.cache()->misses() - before;
  }
  Int walk(Interval sizes = {.end = kSizes}) { return misses_in(*tight, sizes); }

  FullCache() {
    const auto plan =
        LoadedPlan::from_file(TFC_FIXTURE_PLANS "/ranged_sequences.plan", {.threads = 1});
    Executor roomy(plan, {.cache_bytes = Int{64} << 20});
    all_routines = misses_in(roomy, {.end = kSizes});
    EXPECT_EQ(misses_in(roomy, {.end = kSizes}), 0);
    tight.emplace(plan,
                  ExecutorOptions{.cache_bytes = roomy.cache()->memory().used_bytes() * 2 / 5});
  }

  Int all_routines = 0;
  std::optional<Executor> tight;
};

TEST_F(FullCache, DropsOnlyWhatItMust) {
  walk();
  const Int full = tight->cache()->count();
  EXPECT_LT(full, all_routines / 2);
  EXPECT_GT(full, all_routines / 5);
  for (Int turn = 0; turn < 2 * kSizes; ++turn) {
    const Int size = turn * 77 % kSizes;
    walk({.begin = size, .end = size + 1});
    ASSERT_GT(tight->cache()->count(), full * 3 / 4) << turn;
  }
}

TEST_F(FullCache, StillHitsInAWalkOverMoreSizesThanFit) {
  walk();
  for (int round = 0; round < 3; ++round) EXPECT_LT(walk(), all_routines * 4 / 5) << round;
}

TEST_F(FullCache, KeepsASizeThatIsInUseWhileOthersPass) {
  const Interval in_use{.begin = kSizes - 1, .end = kSizes};
  walk();
  for (Int size = 0; size < kSizes - 1; ++size) {
    walk({.begin = size, .end = size + 1});
    ASSERT_EQ(walk(in_use), 0) << size;
  }
}

TEST_F(FullCache, GivesUpStaleRoutinesForThoseThatAreNeededNow) {
  const Interval needed{.begin = kSizes - 36, .end = kSizes};
  walk();
  EXPECT_GT(walk(needed), 0);
  int rounds = 0;
  while (walk(needed) > 0) ASSERT_LT(++rounds, 60);
}

TEST(DefaultCache, IsLargerForAnEntryWithState) {
  Entry entry;
  entry.tensors.push_back(std::make_unique<StoredTensor>());
  const LoadedEntry loaded{.entry = &entry, .ranged_steps = std::vector<RangedStep>(3)};
  const auto megabytes = [&] {
    return static_cast<double>(RoutineCache(loaded, {}, 0, false).memory().bytes().size()) /
           (1 << 20);
  };
  EXPECT_EQ(megabytes(), 1 + 3 * 0.5);
  entry.tensors[0]->space = Space::State;
  EXPECT_EQ(megabytes(), 1 + 3 * 4);
}

}  // namespace
}  // namespace tfc::test
