// Code that may not run: branches, and the bodies of loops.

#include <gtest/gtest.h>

#include "support/failure.hpp"
#include "tests/support/test_graph.hpp"
#include "tools/arrays/runner.hpp"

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

TEST(Guards, OneThatBecomesConstantAsItLeavesALoop) {
  TestGraph g;
  const auto iteration = [](TestGraph&, const Exprs& carried, const Exprs& captured) {
    const Expr predicate = reshape(less(captured[0], 2), {});
    return Exprs{select(predicate, under(predicate, [&] { return -carried[0]; }), carried[0] * 2)};
  };
  g.add_outputs(g.loop(g.integer(3), {g.input({4})}, {g.weights({1})}, iteration));
  EXPECT_EQ(g.error_of(g.compiled(host_options())), 0);
}

struct Failing {
  const char* words;
  /// Gives one integer.
  Expr (*build)(TestGraph&);
};

constexpr auto kFailing = std::to_array<Failing>({
    {"division by zero", [](TestGraph& g) { return g.op("FloorDiv", {g.ints({1}), g.ints({0})}); }},
    {"division by zero", [](TestGraph& g) { return g.op("FloorMod", {g.ints({1}), g.ints({0})}); }},
    {"negative power", [](TestGraph& g) { return g.op("Pow", {g.ints({2}), g.ints({-1})}); }},
    {"index 7", [](TestGraph& g) { return g.op("Gather", {g.ints({1, 2}), g.ints({7})}); }},
    {"index 7",
     [](TestGraph& g) {
       const Expr cell = reshape(g.ints({1}), {1, 1});
       return reshape(make(Scatter{}, {cell, g.ints({7}), cell}), {1});
     }},
    {"index 7",
     [](TestGraph& g) {
       return reshape(g.op("StridedSlice", {g.ints({1, 2}), g.ints({7}), g.ints({8}), g.ints({1})},
                           {{"shrink_axis_mask", 1}}),
                      {1});
     }},
    {"outside dimension 0",
     [](TestGraph& g) { return g.op("Slice", {g.ints({1, 2}), g.ints({2}), g.ints({1})}); }},
});

/// Zero or one, which only a run knows.
Expr times(TestGraph& g, bool once) {
  const Expr is_negative = less(apply(Abs, {g.input({})}), 0);
  return cast(once ? apply(Not, {is_negative}) : is_negative, DType::I32);
}

void expect_failure_only_if(bool is_reached, const TestGraph& g, const Failing& failing) {
  if (is_reached) {
    EXPECT_TRUE(failure_of(g).contains(failing.words)) << failing.words;
  } else {
    EXPECT_EQ(g.error_of(g.compiled(host_options())), 0) << failing.words;
  }
}

TEST(FailingConstants, AreRefusedWhereEveryRunReachesThem) {
  for (const Failing& failing : kFailing) {
    TestGraph g;
    EXPECT_THROW(failing.build(g), Failure) << failing.words;
  }
}

TEST(FailingConstants, FailOnlyARunThatTakesTheirBranch) {
  for (const Failing& failing : kFailing) {
    for (const bool is_taken : {false, true}) {
      for (const bool is_pinned : {false, true}) {
        TestGraph g;
        const Expr predicate = is_pinned ? pinned(g, is_taken) : less(0, times(g, is_taken));
        const Expr taken = under(predicate, [&] { return failing.build(g); });
        g.add_outputs({select(predicate, taken, g.input({1}, DType::I32))});
        expect_failure_only_if(is_taken, g, failing);
      }
    }
  }
}

TEST(FailingConstants, FailOnlyARunThatEntersTheirLoop) {
  for (const Failing& failing : kFailing) {
    for (const bool is_entered : {false, true}) {
      TestGraph g;
      g.add_outputs(g.loop(times(g, is_entered), {g.input({1}, DType::I32)}, {},
                           [&](TestGraph& body, const Exprs& carried, const Exprs&) {
                             return Exprs{carried[0] + failing.build(body)};
                           }));
      expect_failure_only_if(is_entered, g, failing);
    }
  }
}

}  // namespace
}  // namespace tfc::test
