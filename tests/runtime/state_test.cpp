// The model counts from 5 in steps of 3, and fails on a row outside [0, 4).

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "tests/runtime/digits.hpp"
#include "tests/runtime/interposer.hpp"

namespace tfc::test {
namespace {

class StateOfAContext : public testing::Test {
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

  Plan plan{fixture_plan("resource_variables")};
  Context context{plan};
};

TEST_F(StateOfAContext, IsReadWrittenAndReset) {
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

TEST_F(StateOfAContext, IsAsBeforeAfterAFailedRun) {
  EXPECT_EQ(run(4), TFC_BAD_DATA);
  EXPECT_EQ(count_of(context), 5);
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(count_of(context), 8);
}

TEST_F(StateOfAContext, IsWholeHoweverARunIsCancelled) {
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

TEST_F(StateOfAContext, BelongsToItsContextUnlessShared) {
  ContextOptions options;
  options.shares_state_with = &context;
  const Context sharing(plan, "count", options);
  const Context separate(plan, "count");
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(count_of(sharing), 8);
  EXPECT_EQ(count_of(separate), 5);
  EXPECT_EQ(status_of([&] { classify(Plan(TFC_DIGITS_PLAN), options); }), TFC_INVALID_ARGUMENT);
}

TEST_F(StateOfAContext, SurvivesTheLimitOnIterations) {
  context = Context(plan, {}, {1});
  EXPECT_EQ(run(), TFC_OVER_LIMIT);
  EXPECT_EQ(count_of(context), 5);
}

using StateHandle = StateOfAContext;

TEST_F(StateHandle, KeepsEachStreamApart) {
  std::array<State, 2> streams = {State(plan), State(plan)};
  for (const int stream : {0, 1, 0, 0}) {
    context.swap_state(streams[stream]);
    EXPECT_EQ(run(), TFC_OK);
    context.swap_state(streams[stream]);
  }
  EXPECT_EQ(count_of(context), 5);
  context.swap_state(streams[0]);
  EXPECT_EQ(count_of(context), 14);
  context.swap_state(streams[1]);
  EXPECT_EQ(count_of(context), 8);
}

TEST_F(StateHandle, IsSwappedWithoutAllocatingAndNeedsNoNewBindings) {
  const std::array<float, 6> x{};
  const std::array<std::int32_t, 2> rows = {2, 1};
  const bool is_counted = true;
  context.bind_input("x", x.data(), x.size());
  context.bind_input("rows", rows.data(), rows.size());
  context.bind_input("is_counted", &is_counted, 1);
  context.run();
  State other(plan);
  const long before = allocations;
  context.swap_state(other);
  context.run();
  context.run();
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(count_of(context), 11);
  context.swap_state(other);
  EXPECT_EQ(count_of(context), 8);
}

TEST_F(StateHandle, IsAsBeforeAfterAFailedRun) {
  State stream(plan);
  context.swap_state(stream);
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(run(4), TFC_BAD_DATA);
  context.swap_state(stream);
  Context other(plan);
  other.swap_state(stream);
  EXPECT_EQ(count_of(other), 8);
}

TEST_F(StateHandle, ReachesTheContextsThatShareAndOutlivesItsPlan) {
  ContextOptions options;
  options.shares_state_with = &context;
  Context sharing(plan, "count", options);
  EXPECT_EQ(run(), TFC_OK);
  State fresh(plan);
  plan = Plan(TFC_DIGITS_PLAN);
  sharing.swap_state(fresh);
  EXPECT_EQ(count_of(context), 5);
  {
    const State ended = std::move(fresh);
  }
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(count_of(sharing), 8);
}

TEST_F(StateHandle, HoldsACopyToComeBackTo) {
  State saved(plan);
  EXPECT_EQ(run(), TFC_OK);
  context.save_state(saved);
  EXPECT_EQ(run(), TFC_OK);
  EXPECT_EQ(count_of(context), 11);
  context.swap_state(saved);
  EXPECT_EQ(count_of(context), 8);
}

TEST_F(StateHandle, OfAnotherPlanIsRefused) {
  EXPECT_EQ(run(), TFC_OK);
  for (const std::string& path :
       {fixture_plan("resource_variables"), std::string(TFC_DIGITS_PLAN)}) {
    State foreign{Plan(path)};
    EXPECT_EQ(status_of([&] { context.swap_state(foreign); }), TFC_INVALID_ARGUMENT);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "another plan", tfc_last_error());
    EXPECT_EQ(status_of([&] { context.save_state(foreign); }), TFC_INVALID_ARGUMENT);
  }
  EXPECT_EQ(tfc_context_swap_state(context.handle(), nullptr), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(tfc_state_create(plan.handle(), nullptr), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(count_of(context), 8);
}

}  // namespace
}  // namespace tfc::test
