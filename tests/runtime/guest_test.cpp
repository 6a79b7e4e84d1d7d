// What libruntime does to the process that it lives in.

#include <gtest/gtest.h>
#include <malloc.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <thread>

#include "tests/runtime/digits.hpp"
#include "tests/runtime/float_model.hpp"

namespace tfc::test {
namespace {

/// What the allocator keeps in its caches comes and goes.
constexpr long kHeapSlack = 32'000;

long mappings() {
  const std::string maps = content_of("/proc/self/maps");
  return std::count(maps.begin(), maps.end(), '\n');  // NOLINT(modernize-use-ranges)
}

long heap_bytes() {
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 heap = mallinfo2();
#else
  const struct mallinfo heap = mallinfo();  // NOLINT(concurrency-mt-unsafe)
#endif
  return static_cast<long>(heap.uordblks) + static_cast<long>(heap.hblkhd);
}

void run_once(const Plan& plan) { FloatModel(plan).run(); }

TEST(Guest, PrintsNothingAndRestoresTheCallersSettings) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(7);
  constexpr unsigned kStickyFlags = 0x3F;
  const unsigned control = _mm_getcsr() | kStickyFlags;
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  run_once(Plan(released_plan("convolution_gradients"), {2}));
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(_mm_getcsr() | kStickyFlags, control);
  EXPECT_EQ(omp_get_max_threads(), 7);
  omp_set_num_threads(threads);
}

TEST(Guest, EightThreadsGiveIdenticalResultsInFlatMemory) {
  constexpr int kThreads = 8;
  const Plan plan(TFC_DIGITS_PLAN, {1});
  std::vector<Context> contexts;
  std::vector<Scores> expected;
  for (int i = 0; i < kThreads; ++i)
    expected.push_back(classify(contexts.emplace_back(plan), ramp(i)));

  const auto run_each = [&](int runs) {
    std::vector<std::thread> threads;
    for (Context& context : contexts) {
      threads.emplace_back([&, context = &context] {
        for (int run = 0; run < runs; ++run)
          ASSERT_EQ(classify(*context, ramp(run % kThreads)), expected[run % kThreads]);
      });
    }
    for (std::thread& thread : threads) thread.join();
  };
  run_each(100);
  const long before = heap_bytes();
  run_each(100'000 / kThreads);
  EXPECT_LT(heap_bytes(), before + kHeapSlack);
}

TEST(Guest, LoadingAndUnloadingLeaksNothing) {
  const auto cycle = [](int count) {
    for (int i = 0; i < count; ++i) {
      classify(Plan(TFC_DIGITS_PLAN, {1, i % 2 == 0}));
      if (i % 50 == 0) run_once(Plan(released_plan("convolution_gradients"), {1}));
    }
  };
  cycle(100);
  const long descriptors = entries_in("/proc/self/fd");
  const long mapped = mappings();
  const long heap = heap_bytes();
  cycle(1000);
  EXPECT_EQ(entries_in("/proc/self/fd"), descriptors);
  EXPECT_LT(mappings(), mapped + 20);
  EXPECT_LT(heap_bytes(), heap + kHeapSlack);
}

TEST(Guest, AContextWorksAfterFork) {
  for (const std::size_t threads : {1, 3}) {
    std::optional<FloatModel> model(threaded_plan(threads));
    const std::vector<float> expected = model->run();
    const pid_t child = fork();
    if (child == 0) {
      const bool is_right = are_close(model->run(), expected);
      model.reset();
      _exit(is_right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

TEST(Guest, OnednnIsRightInsideTheApplicationsParallelRegion) {
  for (const char* name : {"convolution_gradients", "large_layers"}) {
    const std::vector<float> expected = FloatModel(Plan(released_plan(name), {1})).run();
    const Plan outside(released_plan(name), {2});
#pragma omp parallel num_threads(2) default(shared)
    {
      EXPECT_TRUE(are_close(FloatModel(outside).run(), expected));
      EXPECT_TRUE(are_close(FloatModel(Plan(released_plan(name), {2})).run(), expected));
    }
  }
}

TEST(Guest, LeavesNoThreadOfTheApplicationFlushingDenormals) {
  // OpenMP's threads belong to the thread that started them, so this one has none yet.
  std::thread([] {
    FloatModel model(Plan(released_plan("large_layers"), {3}));
    model.run();
#pragma omp parallel num_threads(3) default(shared)
    {
      const volatile float smallest = std::numeric_limits<float>::min();
      EXPECT_NE(smallest / 2, 0);
    }
  }).join();
}

}  // namespace
}  // namespace tfc::test
