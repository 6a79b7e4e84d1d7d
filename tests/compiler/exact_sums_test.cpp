#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/support/test_graph.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

using enum Function;

Expr wide_image(TestGraph& g) { return g.input({1, 24, 24, 32}); }

Expr filtered(TestGraph& g, Expr x, const std::function<double(Int)>& weight) {
  std::vector<double> weights(Int{9} * 32 * 32);
  std::ranges::transform(iota(std::ssize(weights)), weights.begin(), weight);
  return g.op("Conv2D", {x, constant(g.graph(), {DType::F32, {3, 3, 32, 32}}, weights)},
              {{"strides", Ints{1, 1, 1, 1}}, {"padding", "SAME"}});
}

Expr learned(TestGraph& g, Expr x) { return g.convolve(x, {3, 3}, 32); }

bool uses_winograd(const std::function<Expr(TestGraph&, Expr)>& build) {
  TestGraph g;
  g.add_outputs({build(g, wide_image(g))});
  const CompiledPlan compiled = g.compiled(host_options());
  return std::ranges::any_of(compiled.plan.entries[0]->steps,
                             [](const auto& step) { return step->kernel.contains("winograd"); });
}

TEST(ExactSums, AFilterThatCountsOrFindsEdgesIsDirect) {
  EXPECT_FALSE(uses_winograd([](TestGraph& g, Expr x) {
    return filtered(g, x, [](Int i) { return 0.1 * static_cast<double>(i % 37); });
  }));
  EXPECT_FALSE(uses_winograd([](TestGraph& g, Expr x) {
    return filtered(g, x, [](Int i) { return static_cast<double>(i % 5 - 2); });
  }));
}

TEST(ExactSums, ALearnedFilterIsDirectOnlyWhereItsZerosMatter) {
  EXPECT_FALSE(uses_winograd(
      [](TestGraph& g, Expr x) { return x / (apply(Abs, {learned(g, learned(g, x))}) + 1e-8); }));
  EXPECT_TRUE(uses_winograd([](TestGraph& g, Expr x) { return learned(g, x) / x; }));
  EXPECT_TRUE(
      uses_winograd([](TestGraph& g, Expr x) { return less(0, learned(g, x) + g.weights({32})); }));
  EXPECT_TRUE(uses_winograd([](TestGraph& g, Expr x) {
    const Expr y = learned(g, x);
    return y * apply(Rsqrt, {reduce(y * y, Reduction::Mean, {1, 2})});
  }));
}

/// Weights as varied as learned ones.
double varied(Int index) { return std::sin(static_cast<double>(index * index + 1)); }

TEST(ExactSums, AFilterThatIgnoresATapIsDirectOnlyWhereItsZerosReachAnOutput) {
  const auto causal = [](TestGraph& g, Expr x) {
    return filtered(g, x, [](Int i) { return i < Int{5} * 32 * 32 ? varied(i) : 0; });
  };
  EXPECT_FALSE(uses_winograd([&](TestGraph& g, Expr x) { return apply(Relu, {causal(g, x)}); }));
  EXPECT_TRUE(uses_winograd([&](TestGraph& g, Expr x) { return causal(g, x) + g.weights({32}); }));
  EXPECT_TRUE(uses_winograd([](TestGraph& g, Expr x) { return filtered(g, x, varied); }));
}

TEST(ExactSums, AFilterWithAnInfiniteWeightIsDirect) {
  EXPECT_FALSE(uses_winograd([](TestGraph& g, Expr x) {
    return filtered(g, x, [](Int i) { return i == 5000 ? HUGE_VAL : varied(i); });
  }));
}

TEST(ExactSums, ZerosBesideOtherValuesStayZero) {
  TestGraph g;
  std::vector<double> left_half(24);
  std::fill_n(left_half.begin(), 10, 1);
  const Expr masked = wide_image(g) * constant(g.graph(), {DType::F32, {24, 1}}, left_half);
  g.add_outputs({cast(equal(learned(g, masked), 0), DType::F32)});
  Runner runner(g.compiled(host_options()));
  runner.read_inputs({});
  runner.executor().run();
  EXPECT_EQ(std::ranges::count(runner.outputs()[0].doubles(), 1), 24 * 13 * 32);
}

}  // namespace
}  // namespace tfc::test
