// libruntime as an application sees it. TFC_DIGITS_PLAN is the example's model, compiled.

#include <gtest/gtest.h>
#include <omp.h>
#include <xmmintrin.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <tfc/runtime.hpp>
#include <thread>

namespace {

std::atomic<long> allocations = 0;

using Image = std::array<float, 64>;
using Scores = std::array<float, 10>;

Image ramp(float first) {
  Image image{};
  std::iota(image.begin(), image.end(), first);
  for (float& pixel : image) pixel /= 8;
  return image;
}

Scores classify(tfc::Context& context, const Image& image) {
  Scores scores{};
  context.bind_input("image:0", image.data(), image.size());
  context.bind_output(0, scores.data(), scores.size());
  context.run();
  return scores;
}

tfc_status status_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const tfc::Error& error) {
    return error.status();
  }
  return TFC_OK;
}

TEST(Api, DescribesItsPorts) {
  const tfc::Plan plan(TFC_DIGITS_PLAN);
  EXPECT_EQ(plan.entries(), std::vector<std::string>{"main"});
  ASSERT_EQ(plan.inputs().size(), 1U);
  EXPECT_EQ(plan.inputs()[0].shape, (std::vector<std::int64_t>{1, 8, 8, 1}));
  EXPECT_EQ(plan.outputs("main")[0].name, "scores");
  EXPECT_EQ(plan.outputs()[0].count, 10U);
}

TEST(Api, AContextOutlivesItsPlanAndNeedsNoAlignment) {
  tfc::Context context{tfc::Plan(TFC_DIGITS_PLAN)};
  const Image image = ramp(0);
  const Scores expected = classify(context, image);
  EXPECT_NEAR(std::accumulate(expected.begin(), expected.end(), 0.0), 1, 1e-5);

  std::vector<float> memory(1 + 64 + 10);
  std::copy(image.begin(), image.end(), &memory[1]);  // NOLINT(modernize-use-ranges)
  context.bind_input(0, &memory[1], 64);
  context.bind_output(0, &memory[65], 10);
  context.run();
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), &memory[65]));
}

TEST(Api, ThreadsShareAPlan) {
  const tfc::Plan plan(TFC_DIGITS_PLAN, {2});
  std::vector<std::thread> threads;
  for (const float first : {0.0F, 20.0F, 40.0F}) {
    tfc::Context made_here(plan);
    const Scores expected = classify(made_here, ramp(first));
    threads.emplace_back([first, expected, context = std::move(made_here)]() mutable {
      for (int run = 0; run < 200; ++run) EXPECT_EQ(classify(context, ramp(first)), expected);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Api, ARunAllocatesNothingAndRestoresTheCallersSettings) {
  tfc::Context context{tfc::Plan(TFC_DIGITS_PLAN)};
  const Image image = ramp(0);
  context.bind_input(0, image.data(), image.size());
  omp_set_num_threads(7);
  const unsigned control = _mm_getcsr();
  const long before = allocations;
  context.run();
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, 0);
  EXPECT_EQ(_mm_getcsr(), control);
  EXPECT_EQ(omp_get_max_threads(), 7);
}

TEST(Api, RefusesMisuse) {
  const tfc::Plan plan(TFC_DIGITS_PLAN);
  tfc::Context context(plan);
  Image image{};
  const std::array<int, 64> integers{};
  EXPECT_EQ(status_of([] { const tfc::Plan missing("no such file"); }), TFC_FILE_ERROR);
  EXPECT_EQ(status_of([&] { const tfc::Context other(plan, "no such entry"); }),
            TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.run(); }), TFC_INVALID_ARGUMENT);
  EXPECT_STREQ(tfc_last_error(), "input 'image' is not bound");
  EXPECT_EQ(status_of([&] { context.bind_input("x", image.data(), 64); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_input(1, image.data(), 64); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_input(0, image.data(), 63); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_input(0, integers.data(), 64); }), TFC_INVALID_ARGUMENT);
  context.bind_input(0, image.data(), 64);
  context.bind_output(0, &image[54], 10);
  EXPECT_EQ(status_of([&] { context.run(); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(tfc_context_run(nullptr), TFC_INVALID_ARGUMENT);
}

TEST(Api, TakesOptionsOfALaterReleaseOnlyIfTheyAreUnset) {
  struct {
    tfc_plan_options known;
    std::size_t later;
  } options{};
  options.known.size = sizeof options;
  tfc_plan* plan = nullptr;
  EXPECT_EQ(tfc_plan_load(TFC_DIGITS_PLAN, &options.known, &plan), TFC_OK);
  tfc_plan_destroy(plan);
  options.later = 1;
  EXPECT_EQ(tfc_plan_load(TFC_DIGITS_PLAN, &options.known, &plan), TFC_TOO_NEW);
  EXPECT_EQ(plan, nullptr);
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
