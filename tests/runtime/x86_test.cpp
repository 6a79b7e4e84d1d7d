// What only x86 has: oneDNN, with OpenMP's threads, and variants that pack floats differently.

#include <gtest/gtest.h>
#include <omp.h>

#include <limits>
#include <thread>

#include "tests/runtime/float_model.hpp"

namespace tfc::test {
namespace {

TEST(Api, CapsTheInstructionSet) {
  PlanOptions options;
  options.max_isa = "avx2";
  const Plan capped(TFC_DIGITS_PLAN, options);
  EXPECT_STREQ(capped.info().variant, "avx2");
  EXPECT_GT(capped.info().repacked_bytes, 0U);
  EXPECT_EQ(capped.note(), "");
  const Plan best(TFC_DIGITS_PLAN);
  EXPECT_STREQ(best.info().isa, "avx2");
  EXPECT_STREQ(best.info().variant, __builtin_cpu_supports("avx512vl") ? "avx512" : "avx2");

  options.forbid_repacking = true;
  EXPECT_NE(Plan(TFC_DIGITS_PLAN, options).note().find("--isa native"), std::string::npos);
  EXPECT_EQ(status_of([&] { const Plan plan(fixture_plan("residual_network_avx512"), options); }),
            TFC_WRONG_CPU);
  options.max_isa = "sse";
  EXPECT_EQ(status_of([&] { const Plan plan(TFC_DIGITS_PLAN, options); }), TFC_INVALID_ARGUMENT);
}

TEST(Guest, RestoresTheCallersCountOfOpenmpThreads) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(7);
  FloatModel(Plan(fixture_plan("convolution_gradients"), {2})).run();
  EXPECT_EQ(omp_get_max_threads(), 7);
  omp_set_num_threads(threads);
}

TEST(Guest, OnednnIsRightInsideTheApplicationsParallelRegion) {
  for (const char* name : {"convolution_gradients", "large_layers"}) {
    const std::vector<float> expected = FloatModel(Plan(fixture_plan(name), {1})).run();
    const Plan outside(fixture_plan(name), {2});
#pragma omp parallel num_threads(2) default(shared)
    {
      EXPECT_TRUE(are_close(FloatModel(outside).run(), expected));
      EXPECT_TRUE(are_close(FloatModel(Plan(fixture_plan(name), {2})).run(), expected));
    }
  }
}

TEST(Guest, LeavesNoThreadOfTheApplicationFlushingDenormals) {
  // OpenMP's threads belong to the thread that started them, so this one has none yet.
  std::thread([] {
    FloatModel model(Plan(fixture_plan("large_layers"), {3}));
    model.run();
#pragma omp parallel num_threads(3) default(shared)
    {
      const volatile float smallest = std::numeric_limits<float>::min();
      EXPECT_NE(smallest / 2, 0);
    }
  }).join();
}

TEST(Threads, OfOnednnAreStartedOnlyIfAsked) {
  const long before = entries_in("/proc/self/task");
  FloatModel alone(Plan(fixture_plan("convolution_gradients"), {1}));
  alone.run();
  EXPECT_LE(entries_in("/proc/self/task"), before);
  FloatModel model(Plan(fixture_plan("convolution_gradients"), {3}));
  model.run();
  EXPECT_GE(entries_in("/proc/self/task"), 4);
}

TEST(RealTime, IsRefusedWithOnednnAndTheAdviceWorks) {
  ContextOptions options;
  options.real_time = true;
  EXPECT_EQ(status_of([&] { Context(Plan(fixture_plan("large_layers")), {}, options); }),
            TFC_NOT_REAL_TIME);
  EXPECT_NE(std::string(tfc_last_error()).find("TFC_LOAD_WITHOUT_ONEDNN"), std::string::npos);
  EXPECT_TRUE(are_close(FloatModel(threaded_plan(2), options).run(),
                        FloatModel(Plan(fixture_plan("large_layers"))).run()));
}

}  // namespace
}  // namespace tfc::test
