#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/layout/solver.hpp"
#include "tests/support/test_graph.hpp"

namespace tfc::test {
namespace {

using Names = std::vector<std::string>;

/// Step i writes value i, and reads one or two earlier ones, so branches part and rejoin.
LayoutProblem random_problem(unsigned seed, Int steps, Int most_reads) {
  std::mt19937 generator(seed);
  const auto below = [&](Int end) { return static_cast<Int>(generator() % end); };
  LayoutProblem problem;
  for (Int step = 0; step < steps; ++step) {
    problem.reorder_cycles.push_back(static_cast<double>(below(50)));
    Ints values = {step};
    for (Int reads = step > 0 ? 1 + below(most_reads) : 0; reads > 0; --reads)
      values.push_back(below(step));
    for (auto& option : problem.steps.emplace_back(1 + below(4))) {
      option.cost = {.slow_steps = below(12) == 0 ? 1 : 0,
                     .cycles = static_cast<double>(below(100))};
      for (const Int value : values) option.uses.push_back({.value = value, .layout = below(3)});
    }
  }
  return problem;
}

LayoutCost exhaustive(const LayoutProblem& problem, Ints picks = {}) {
  if (picks.size() == problem.steps.size()) return problem.cost_of(picks);
  std::vector<LayoutCost> costs;
  const Int options = std::ssize(problem.steps[picks.size()]);
  for (picks.push_back(0); picks.back() < options; ++picks.back())
    costs.push_back(exhaustive(problem, picks));
  return std::ranges::min(costs);
}

TEST(LayoutSolver, EqualsExhaustiveSearch) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    const LayoutProblem problem = random_problem(seed, 2 + seed % 8, 2);
    ASSERT_EQ(problem.cost_of(solve(problem)), exhaustive(problem)) << "seed " << seed;
  }
}

TEST(LayoutSolver, ImprovesOnTheFirstOptionsOfATangledGraph) {
  const LayoutProblem problem = random_problem(1, 150, 4);
  EXPECT_LT(problem.cost_of(solve(problem)), problem.cost_of(Ints(150)));
}

/// The steps of a plan that gives the right values.
Names steps_under_layout(TestGraph& g, const Exprs& outputs,
                         LayoutPolicy layout = LayoutPolicy::kAuto) {
  g.add_outputs(outputs);
  CompileOptions options = host_options();
  options.layout = layout;
  EXPECT_LT(g.error_of(g.compiled(options)), 1e-5);
  return step_names(g.compiled(options));
}

TEST(Layouts, TransposesCancelThroughAgnosticOps) {
  TestGraph g;
  const Expr x = transpose(g.input({2, 3, 4, 5}), {0, 3, 1, 2});
  const Expr y = pad(apply(Function::Abs, {x}), {.before = {0, 1, 0, 2}, .after = {0, 0, 1, 0}});
  EXPECT_EQ(steps_under_layout(g, {transpose(y, {0, 2, 3, 1})}), (Names{"Abs", "Pad"}));
}

TEST(Layouts, AChannelsFirstModelPaysOnlyAtItsOutput) {
  TestGraph g;
  Expr x = g.input({1, 4, 6, 6});
  for (int layer = 0; layer < 2; ++layer) {
    x = transpose(g.convolve(transpose(x, {0, 2, 3, 1}), {2, 2}, 5), {0, 3, 1, 2});
    x = apply(Function::Relu, {x});
  }
  const Names steps = steps_under_layout(g, {x});
  EXPECT_EQ(std::ranges::count(steps, "Copy"), 1);
  EXPECT_EQ(steps.back(), "Copy");
}

TEST(Layouts, ConcatsAndSlicesAreViews) {
  TestGraph g;
  const Expr x = g.input({1, 6, 6, 8});
  const Expr inner = concat({g.convolve(x, {2, 2}, 16), g.depthwise(x, 3)}, 3);
  const Expr outer = concat({inner, g.convolve(slice_along(inner, 3, 16, 8), {1, 1}, 5)}, 3);
  EXPECT_EQ(steps_under_layout(g, {outer}), Names(3, "Convolution"));
}

TEST(Layouts, BlockedImagesRunThroughAgnosticOps) {
  TestGraph g;
  const Expr first = g.convolve(g.input({1, 9, 9, 3}), {3, 3}, 21);
  const Expr pooled = g.pool("MaxPool", first, 3, 1);
  const Expr joined =
      concat({apply(Function::Sin, {first}), pooled, apply(Function::Exp, {first + pooled})}, 3);
  g.add_outputs({g.convolve(joined, {3, 3}, 4)});
  CompileOptions options = host_options();
  options.layout = LayoutPolicy::kBlocked;
  CompiledPlan plan = g.compiled(options);
  EXPECT_FALSE(std::ranges::contains(step_names(plan), "Copy"));
  for (const auto& tensor : plan.plan.entries[0]->tensors) {
    if (tensor->space == Space::Arena) {
      EXPECT_TRUE(layout_of(*tensor).is_blocked());
    }
  }
  EXPECT_LT(g.error_of(std::move(plan)), 1e-5);
}

TEST(Layouts, AResidualIsOverwrittenInPlace) {
  TestGraph g;
  // Asinh is not generated, so that the residual and the sum both reach the arena.
  const Expr x = apply(Function::Asinh, {g.input({1, 4, 4, 16})});
  g.add_outputs({apply(Function::Asinh, {g.convolve(g.input({1, 4, 4, 16}), {2, 2}, 16) + x})});
  const CompiledPlan compiled = g.compiled(host_options());
  EXPECT_EQ(step_names(compiled), (Names{"Asinh", "Convolution+Add", "Asinh"}));
  EXPECT_EQ(compiled.plan.entries[0]->arena_bytes, x.type().bytes().fixed());
}

TEST(Layouts, AFilterThatIsWantedAlikeIsStoredOnce) {
  TestGraph g;
  const Expr filter = g.weights({64, 64});
  g.add_outputs({make(MatMul{}, {make(MatMul{}, {g.input({9, 64}), filter}), filter})});
  EXPECT_EQ(g.compiled(host_options()).weights.size(), filter.type().bytes().fixed());
}

}  // namespace
}  // namespace tfc::test
