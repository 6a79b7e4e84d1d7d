// The model counts from 5 in steps of 3, and fails on a row outside [0, 4).

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "tests/runtime/digits.hpp"

namespace tfc::test {
namespace {

class State : public testing::Test {
 protected:
  tfc_status run(std::int32_t row = 1) {
    const std::array<float, 6> x{};
    const std::array<std::int32_t, 2> rows = {2, row};
    const bool is_counted = true;
    context.bind_input("x", x.data(), x.size());
    context.bind_input("rows", rows.data(), rows.size());
    context.bind_input("is_counted", &is_counted, 1);
    return status_of([&] { context.run(); });
  }

  static std::int64_t count_of(const Context& context) {
    std::int64_t count = 0;
    context.read_state("count", &count, 1);
    return count;
  }

  Plan plan{released_plan("resource_variables")};
  Context context{plan};
};

TEST_F(State, IsReadWrittenAndReset) {
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(count_of(context), 8);
  const std::int64_t hundred = 100;
  context.write_state("count", &hundred, 1);
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(count_of(context), 103);
  context.reset_state();
  EXPECT_EQ(count_of(context), 5);
  const float wrong_dtype = 0;
  EXPECT_EQ(status_of([&] { context.write_state("count", &wrong_dtype, 1); }),
            TFC_INVALID_ARGUMENT);
}

TEST_F(State, IsAsBeforeAfterAFailedRun) {
  EXPECT_EQ(run(4), TFC_BAD_DATA);
  EXPECT_EQ(count_of(context), 5);
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(count_of(context), 8);
}

TEST_F(State, IsWholeHoweverARunIsCancelled) {
  std::atomic<bool> is_done = false;
  std::thread canceller([&] {
    while (!is_done) context.cancel();
  });
  std::int64_t count = 5;
  int cancelled = 0;
  while (cancelled < 20 && !HasFailure()) {
    const tfc_status status = run();
    count += status == TFC_OK ? 3 : 0;
    cancelled += status == TFC_CANCELLED ? 1 : 0;
    EXPECT_EQ(count_of(context), count);
  }
  is_done = true;
  canceller.join();
}

TEST_F(State, BelongsToItsContextUnlessShared) {
  ContextOptions options;
  options.shares_state_with = &context;
  const Context sharing(plan, "count", options);
  const Context separate(plan, "count");
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(count_of(sharing), 8);
  EXPECT_EQ(count_of(separate), 5);
  EXPECT_EQ(status_of([&] { classify(Plan(TFC_DIGITS_PLAN), options); }), TFC_INVALID_ARGUMENT);
}

TEST_F(State, SurvivesTheLimitOnIterations) {
  context = Context(plan, {}, {1});
  EXPECT_EQ(run(), TFC_OVER_LIMIT);
  EXPECT_EQ(count_of(context), 5);
}

}  // namespace
}  // namespace tfc::test
