// Code that may not run: branches, and the bodies of loops.

#include <gtest/gtest.h>

#include "support/failure.hpp"
#include "tests/support/test_graph.hpp"
#include "tools/runner.hpp"

namespace tfc::test {
namespace {

using enum Function;
using Names = std::vector<std::string>;

Expr flag(TestGraph& g, bool value) {
  return constant(g.graph(), {DType::Bool, {}}, Ints{value ? 1 : 0});
}

/// A predicate that only a rewrite finds to be constant.
Expr pinned(TestGraph& g, bool value) {
  return select(flag(g, false), g.input({}, DType::Bool), flag(g, value));
}

Expr under(Expr guard, const std::function<Expr()>& branch) {
  guard.graph().set_origin({.guard = guard.id()});
  const Expr result = branch();
  guard.graph().set_origin({});
  return result;
}

/// The steps of a plan that gives the right values.
Names steps_of(TestGraph& g, Expr output) {
  g.add_outputs({output});
  EXPECT_LT(g.error_of(g.compiled(host_options())), 1e-6);
  return step_names(g.compiled(host_options()));
}

/// What a run says of its failure, or nothing.
std::string failure_of(const TestGraph& g) {
  Runner runner(g.compiled(host_options()));
  runner.read_inputs({});
  try {
    runner.executor().run();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return {};
}

TEST(Guards, OneThatBecomesConstantLeavesOnlyItsBranch) {
  for (const bool holds : {false, true}) {
    TestGraph g;
    const Expr x = g.input({4});
    const Expr predicate = pinned(g, holds);
    const Expr yes = under(predicate, [&] { return apply(Abs, {x}); });
    const Expr no = under(apply(Not, {predicate}), [&] { return -x; });
    EXPECT_EQ(steps_of(g, select(predicate, yes, no) + x), Names{holds ? "Abs+Add" : "Neg+Add"});
  }
}

TEST(Guards, OneThatBecomesFalseTakesNestedChecksAndLoopsWithIt) {
  TestGraph g;
  const Expr x = g.input({4});
  const Expr outer = pinned(g, false);
  const Expr inner = under(outer, [&] { return -x; });
  const Expr nested = under(both(outer, g.input({}, DType::Bool)), [&] {
    add_op(Check{.message = "reached"}, {flag(g, false)});
    return g.loop(g.integer(2), {inner}, {},
                  [](TestGraph& body, const Exprs& carried, const Exprs&) {
                    add_op(Check{.message = "reached"}, {flag(body, false)});
                    return carried;
                  })[0];
  });
  g.add_outputs({select(outer, nested, x)});
  EXPECT_EQ(g.error_of(g.compiled(host_options())), 0);
}

TEST(Guards, OneThatBecomesTrueKeepsItsCheck) {
  TestGraph g;
  const Expr x = g.input({4});
  under(pinned(g, true), [&] {
    add_op(Check{.message = "reached"}, {flag(g, false)});
    return x;
  });
  g.add_outputs({x});
  EXPECT_TRUE(failure_of(g).contains("reached"));
}

TEST(Guards, OneThatBecomesConstantInALoop) {
  for (const bool holds : {false, true}) {
    TestGraph g;
    const auto iteration = [&](TestGraph& body, const Exprs& carried, const Exprs&) {
      const Expr predicate = pinned(body, holds);
      return Exprs{
          select(predicate, under(predicate, [&] { return -carried[0]; }), carried[0] * 2)};
    };
    g.add_outputs(g.loop(g.integer(3), {g.input({4})}, {}, iteration));
    EXPECT_EQ(g.error_of(g.compiled(host_options())), 0);
  }
}

}  // namespace
}  // namespace tfc::test
