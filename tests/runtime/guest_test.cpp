// What libruntime does to the process that it lives in.

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <thread>

#include "tests/runtime/digits.hpp"
#include "tests/runtime/float_model.hpp"
#include "tests/runtime/float_settings.hpp"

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
  // The test's own arithmetic may raise flags.
  std::feclearexcept(FE_ALL_EXCEPT);
  const auto settings = float_settings();
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  run_once(Plan(fixture_plan("convolution_gradients"), {2}));
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  std::feclearexcept(FE_ALL_EXCEPT);
  EXPECT_EQ(float_settings(), settings);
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
  run_each(repeats(100));
  const long before = heap_bytes();
  run_each(repeats(100'000) / kThreads);
  EXPECT_LT(heap_bytes(), before + kHeapSlack);
}

TEST(Guest, LoadingAndUnloadingLeaksNothing) {
  const auto cycle = [](int count) {
    for (int i = 0; i < count; ++i) {
      classify(Plan(TFC_DIGITS_PLAN, {1, i % 2 == 0}));
      if (i % 50 == 0) run_once(Plan(fixture_plan("convolution_gradients"), {1}));
    }
  };
  cycle(repeats(100));
  const long descriptors = entries_in("/proc/self/fd");
  const long mapped = mappings();
  const long heap = heap_bytes();
  cycle(repeats(1000));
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

}  // namespace
}  // namespace tfc::test
