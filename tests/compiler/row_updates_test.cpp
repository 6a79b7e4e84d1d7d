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

TEST_F(RowUpdates, OfRowsOfZerosAreTakenBackToo) {
  const Expr next = replaced(cache, g.input({4}, DType::I32));
  g.assign(cache, next);
  g.add_outputs({sums(next)});
  Runner runner(g.compiled(host_options()));
  const std::span<std::byte> state = runner.executor().state()->variable(0);
  std::ranges::fill(state.first(state.size() / 2), std::byte{0});
  const std::vector before(std::from_range, state);
  std::ranges::copy(std::array{0, 63, 0, 64},
                    runner.inputs().front().data.as<std::int32_t>().begin());
  std::ranges::fill(runner.inputs().back().data.as<float>(), 1);
  EXPECT_TRUE(runner.executor().try_run());
  EXPECT_TRUE(std::ranges::equal(state, before));
}

TEST_F(RowUpdates, OfARangedNumberOfRowsAreInPlaceAndTakenBack) {
  const Dim count = g.range(0, 8);
  const Expr next = make(Scatter{}, {cache, g.input({count}, DType::I32), g.input({count, 5})});
  g.assign(cache, next);
  g.add_outputs({sums(next)});
  CompiledPlan compiled = g.compiled(host_options());
  ASSERT_TRUE(std::ranges::contains(compiled.plan.features, kRangedRowUpdates));
  EXPECT_FALSE(std::ranges::contains(step_names(compiled), "Copy"));
  Runner runner(std::move(compiled));
  Executor& executor = runner.executor();
  const auto state = [&] {
    const std::span<std::byte> bytes = executor.state()->variable(0);
    return std::vector(std::from_range, std::span(reinterpret_cast<float*>(bytes.data()), 64 * 5));
  };
  std::vector<float> expected = state();
  const std::vector<std::vector<std::int32_t>> runs = {
      {3}, {9, 3, 9, 64}, {}, {0, 1, 2, 3, 4, 5, 6, 63}, {7, 7, 7, 7, 7, 7, 7, -1}, {5, 5}};
  float value = 100;
  for (const std::vector<std::int32_t>& indices : runs) {
    std::vector<float> rows(5 * indices.size());
    for (float& element : rows) element = ++value;
    executor.set_input_shape(0, std::array{std::ssize(indices)});
    executor.bind(PortKind::kInput, 0, indices.data(), DType::I32, std::ssize(indices));
    executor.bind(PortKind::kInput, 1, rows.data(), DType::F32, std::ssize(rows));
    executor.poison();
    const bool is_valid = indices.empty() || Interval{.end = 64}.contains(indices.back());
    EXPECT_EQ(!executor.try_run(), is_valid);
    for (std::size_t row = 0; is_valid && row < indices.size(); ++row)
      std::copy_n(&rows[5 * row], 5, &expected[5 * indices[row]]);
    EXPECT_EQ(state(), expected);
  }
}

}  // namespace
}  // namespace tfc::test
