// A cache of 64 rows, of which each run replaces a few.

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/test_graph.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

class RowUpdates : public testing::Test {
 protected:
  Expr replaced(Expr table, Expr indices) {
    return make(Scatter{}, {table, indices, g.input({indices.count(), 5})});
  }

  bool is_in_place(const Exprs& outputs) {
    g.add_outputs(outputs);
    EXPECT_LT(g.error_of(g.compiled(host_options())), 1e-6);
    const CompiledPlan compiled = g.compiled(host_options());
    const bool copies = std::ranges::contains(step_names(compiled), "Copy");
    EXPECT_NE(copies, std::ranges::contains(compiled.plan.features, kRowUpdates));
    return !copies;
  }

  static Expr sums(Expr table) { return reduce(table, Reduction::Sum, {0}); }

  TestGraph g;
  Expr cache = g.variable({64, 5});
};

TEST_F(RowUpdates, AreInPlace) {
  const Expr next = replaced(replaced(cache, g.ints({3, 63, 3})), g.ints({0}));
  g.assign(cache, next);
  EXPECT_TRUE(is_in_place({sums(next)}));
}

TEST_F(RowUpdates, WaitForNoReaderOfTheOldValue) {
  const Expr next = replaced(cache, g.ints({3}));
  g.assign(cache, next);
  EXPECT_FALSE(is_in_place({sums(next * cache)}));
}

TEST_F(RowUpdates, LeaveAVariableThatIsNotAssignedThem) {
  g.assign(cache, apply(Function::Tanh, {replaced(cache, g.ints({3}))}));
  EXPECT_FALSE(is_in_place({sums(cache)}));
}

TEST_F(RowUpdates, AreTakenBackWhenTheRunFails) {
  const Expr next = replaced(replaced(cache, g.input({3}, DType::I32)), g.ints({7, 8}));
  g.assign(cache, next);
  g.add_outputs({make(Gather{}, {next, g.input({1}, DType::I32)})});
  CompiledPlan compiled = g.compiled(host_options());
  ASSERT_TRUE(std::ranges::contains(compiled.plan.features, kRowUpdates));
  Runner runner(std::move(compiled));
  const auto state = [&] {
    return std::vector(std::from_range, runner.executor().state()->variable(0));
  };
  const auto succeeds = [&](const std::array<std::int32_t, 3>& written, std::int32_t read) {
    std::ranges::copy(written, runner.inputs().front().data.as<std::int32_t>().begin());
    runner.inputs().back().data.as<std::int32_t>()[0] = read;
    return !runner.executor().try_run();
  };
  const auto before = state();
  EXPECT_FALSE(succeeds({7, 7, 64}, 0));
  EXPECT_EQ(state(), before);
  EXPECT_FALSE(succeeds({7, 7, 9}, 64));
  EXPECT_EQ(state(), before);
  EXPECT_TRUE(succeeds({7, 7, 9}, 0));
  EXPECT_NE(state(), before);
}

}  // namespace
}  // namespace tfc::test
