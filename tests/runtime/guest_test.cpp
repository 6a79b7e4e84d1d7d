// What libruntime does to the process that it lives in.

#include <gtest/gtest.h>
#include <malloc.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "tests/runtime/digits.hpp"

namespace tfc::test {
namespace {

/// What the allocator keeps in its caches comes and goes.
constexpr long kHeapSlack = 32'000;

long entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

long mappings() {
  const std::string maps = content_of("/proc/self/maps");
  return std::count(maps.begin(), maps.end(), '\n');  // NOLINT(modernize-use-ranges)
}

long heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<long>(heap.uordblks + heap.hblkhd);
}

/// Runs a plan that has oneDNN's primitives, on inputs of zero.
void run_on_zeros(const Plan& plan) {
  Context context(plan);
  std::vector<std::vector<double>> inputs;
  for (const PortInfo& port : plan.inputs())
    context.bind_input(port.name, inputs.emplace_back(port.count + 1).data(), port.count,
                       port.dtype);
  context.run();
}

TEST(Guest, StartsNoThreadUnlessAsked) {
  // OpenMP's threads belong to the thread that started them, so this one has none yet.
  std::thread([] {
    const long before = entries_in("/proc/self/task");
    run_on_zeros(Plan(released_plan("convolution_gradients"), {1}));
    EXPECT_LE(entries_in("/proc/self/task"), before);
    run_on_zeros(Plan(released_plan("convolution_gradients"), {3}));
    EXPECT_GT(entries_in("/proc/self/task"), before);
  }).join();
}

TEST(Guest, PrintsNothingAndRestoresTheCallersSettings) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(7);
  constexpr unsigned kStickyFlags = 0x3F;
  const unsigned control = _mm_getcsr() | kStickyFlags;
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  run_on_zeros(Plan(released_plan("convolution_gradients"), {2}));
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
      if (i % 50 == 0) run_on_zeros(Plan(released_plan("convolution_gradients"), {1}));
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

TEST(Guest, APlanOfOneThreadWorksAfterFork) {
  Context context{Plan(TFC_DIGITS_PLAN, {1})};
  const Scores expected = classify(context, ramp(0));
  const pid_t child = fork();
  if (child == 0) _exit(classify(context, ramp(0)) == expected ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace tfc::test
