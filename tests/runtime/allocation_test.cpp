#include <gtest/gtest.h>

#include "tests/runtime/digits.hpp"
#include "tests/runtime/interposer.hpp"

namespace tfc::test {
namespace {

TEST(Allocation, ARunMakesNone) {
  Context context{Plan(TFC_DIGITS_PLAN)};
  const Image image = ramp(0);
  context.bind_input(0, image.data(), image.size());
  const long before = allocations;
  context.run();
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, 0);
}

TEST(Allocation, AFailedOneIsAnError) {
  const auto load = [] {
    tfc_plan* plan = nullptr;
    tfc_context* context = nullptr;
    const tfc_plan_options options{sizeof options, 1};
    tfc_status status = tfc_plan_load(TFC_DIGITS_PLAN, &options, &plan);
    if (status == TFC_OK) status = tfc_context_create(plan, nullptr, &context);
    tfc_context_destroy(context);
    tfc_plan_destroy(plan);
    return status;
  };
  ASSERT_EQ(load(), TFC_OK);
  const long before = allocations;
  ASSERT_EQ(load(), TFC_OK);
  const long count = allocations - before;

  constexpr long kTrials = 500;
  long refusals = 0;
  for (long trial = 1; trial <= kTrials; ++trial) {
    failing_allocation = allocations + ((count - 1) * trial / kTrials);
    const tfc_status status = load();
    failing_allocation = -1;
    // The standard library does without some buffers.
    if (status == TFC_OK) continue;
    EXPECT_EQ(status, TFC_OUT_OF_MEMORY) << tfc_last_error();
    ++refusals;
  }
  EXPECT_GT(refusals, kTrials * 9 / 10);
  EXPECT_EQ(load(), TFC_OK);
}

}  // namespace
}  // namespace tfc::test
