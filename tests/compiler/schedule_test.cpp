// Each test takes a schedule that the verifier accepts, and breaks it in one way.

#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/emit/arena.hpp"
#include "compiler/emit/arena_verifier.hpp"
#include "compiler/fusion/fusion.hpp"
#include "compiler/schedule/aliasing.hpp"
#include "compiler/schedule/loops.hpp"
#include "compiler/schedule/scheduler.hpp"
#include "compiler/schedule/state.hpp"
#include "compiler/schedule/verifier.hpp"
#include "support/failure.hpp"
#include "tests/support/test_graph.hpp"

namespace tfc::test {
namespace {

using enum Function;

/// With a step for each op, and before aliasing.
Schedule plain_schedule(const Graph& graph) {
  CompileOptions options = host_options();
  options.optimizes = false;
  const std::vector<BoundStep> steps = fuse(graph, options);
  return make_schedule(graph, steps, assign_layouts(graph, steps, options));
}

Schedule schedule_of(const Graph& graph) {
  Schedule schedule = plain_schedule(graph);
  alias_parts(schedule, host_options());
  commit_state(graph, schedule);
  expand_loops(schedule, schedule_of);
  return schedule;
}

testing::AssertionResult fails_with(std::string_view words, const std::function<void()>& action) {
  try {
    action();
  } catch (const Failure& failure) {
    return testing::AssertionResult(std::string_view(failure.what()).contains(words))
           << failure.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

class ScheduleVerifier : public testing::Test {
 protected:
  TestGraph& g() { return g_; }
  Schedule& schedule() { return schedule_; }

  void make_schedule_for(const Exprs& outputs) {
    g_.add_outputs(outputs);
    schedule_ = schedule_of(g_.graph());
    verify(g_.graph(), schedule_);
  }

  ScheduledStep& step(std::string_view name) {
    return *std::ranges::find_if(schedule_.steps, [&](const ScheduledStep& step) {
      return step.mark == LoopMark::kNone && name_of(step.step.ops) == name;
    });
  }
  Slot& operand_of(std::string_view name) { return schedule_.slots[step(name).slots.front()]; }
  Slot& result_of(std::string_view name) { return schedule_.slots[step(name).slots.back()]; }

  testing::AssertionResult is_refused_with(std::string_view words) {
    return fails_with(words, [&] { verify(g_.graph(), schedule_); });
  }

  /// The body needs the old value of what it carries after it has made the new one.
  void make_loop() {
    make_schedule_for(
        g_.loop(g_.integer(3), {g_.input({4}), g_.input({4})}, {apply(Abs, {g_.input({4})})},
                [](TestGraph&, const Exprs& carried, const Exprs& captured) {
                  return Exprs{apply(Sin, {carried[0]}), apply(Cos, {captured[0]}) * carried[0]};
                }));
  }

 private:
  TestGraph g_;
  Schedule schedule_;
};

TEST_F(ScheduleVerifier, RefusesASliceOfAVariableThatHasBeenAssigned) {
  const Expr large = g().variable({4});
  g().assign(large, -large);
  g().assign(g().variable({2}), slice_along(large, 0, 1, 2));
  make_schedule_for({});
  schedule() = plain_schedule(g().graph());
  commit_state(g().graph(), schedule());
  alias_parts(schedule(), host_options());
  EXPECT_TRUE(is_refused_with("in place of"));
}

TEST_F(ScheduleVerifier, RefusesStateThatIsWrittenEarlyOrNever) {
  g().assign(g().variable({4}), apply(Sin, {g().input({4})}));
  make_schedule_for({apply(Cos, {g().input({4})})});
  std::swap(step("Cos"), step("Copy"));
  EXPECT_TRUE(is_refused_with("after the state"));
  schedule().steps.erase(schedule().steps.begin() + 1);
  EXPECT_TRUE(is_refused_with("output 'v"));
}

TEST_F(ScheduleVerifier, RefusesAReadBeforeTheWrite) {
  make_schedule_for({apply(Cos, {apply(Sin, {g().input({4})})})});
  std::swap(step("Sin"), step("Cos"));
  EXPECT_TRUE(is_refused_with("not in slot"));
}

TEST_F(ScheduleVerifier, RefusesTheSlotOfAnotherValue) {
  make_schedule_for({g().input({4}) - g().input({4})});
  std::swap(step("Sub").slots[0], step("Sub").slots[1]);
  EXPECT_TRUE(is_refused_with("in place of"));
}

TEST_F(ScheduleVerifier, RefusesToOverwriteWhatIsReadLater) {
  const Expr first = apply(Sin, {g().input({4})});
  make_schedule_for({apply(Cos, {first}) + first});
  result_of("Cos").storage = result_of("Sin").storage;
  EXPECT_TRUE(is_refused_with("overwritten"));
}

TEST_F(ScheduleVerifier, RefusesToWorkInPlaceUnlessTheKernelCan) {
  make_schedule_for({-apply(Cos, {apply(Sin, {g().input({4})})})});
  result_of("Cos").storage = result_of("Sin").storage;
  EXPECT_NO_THROW(verify(g().graph(), schedule()));
  step("Cos").choice.offer.in_place.clear();
  EXPECT_TRUE(is_refused_with("overwritten"));
}

TEST_F(ScheduleVerifier, RefusesToWriteAnInput) {
  make_schedule_for({-apply(Sin, {g().input({4})})});
  result_of("Sin").storage = operand_of("Sin").storage;
  EXPECT_TRUE(is_refused_with("may not be written"));
}

TEST_F(ScheduleVerifier, RefusesAMisplacedPart) {
  const Expr x = g().input({4});
  make_schedule_for({concat({apply(Sin, {x}), apply(Cos, {slice_along(x, 0, 1, 2)})}, 0)});
  for (Slot* part : {&result_of("Cos"), &operand_of("Cos")}) {
    part->offset -= 4;
    EXPECT_TRUE(is_refused_with("its part"));
    part->offset += 4;
  }
}

TEST_F(ScheduleVerifier, RefusesAConcatWithAPartMissing) {
  const Expr x = g().input({4});
  make_schedule_for({concat({apply(Sin, {x}), apply(Cos, {x})}, 0)});
  schedule().steps.pop_back();
  EXPECT_TRUE(is_refused_with("not in slot"));
}

TEST_F(ScheduleVerifier, RefusesAMissingGuard) {
  const Expr predicate = g().input({}, DType::Bool);
  g().graph().set_origin({.guard = predicate.id()});
  const Expr taken = apply(Sin, {g().input({4})});
  g().graph().set_origin({});
  make_schedule_for({select(predicate, taken, 0)});
  step("Sin").guard = kNone;
  EXPECT_TRUE(is_refused_with("no slot"));
}

TEST_F(ScheduleVerifier, RefusesANextValueThatComesTooSoon) {
  make_loop();
  result_of("Sin") = operand_of("Sin");
  EXPECT_TRUE(is_refused_with("overwritten"));
}

TEST_F(ScheduleVerifier, RefusesANextValueThatNeverArrives) {
  make_loop();
  const auto end = std::ranges::find(schedule().steps, LoopMark::kEnd, &ScheduledStep::mark);
  ASSERT_EQ(name_of(end[-1].step.ops), "Copy");
  schedule().steps.erase(end - 1);
  EXPECT_TRUE(is_refused_with("in place of"));
}

TEST_F(ScheduleVerifier, RefusesToOverwriteWhatTheNextIterationReads) {
  make_loop();
  result_of("Cos") = operand_of("Cos");
  EXPECT_TRUE(is_refused_with("may not be written"));
}

TEST_F(ScheduleVerifier, RefusesAnArenaThatForgetsTheNextIteration) {
  make_loop();
  Ints offsets = plan_arena(schedule(), false).offsets;
  verify_arena(schedule(), offsets);
  offsets[result_of("Cos").storage] = offsets[operand_of("Cos").storage];
  EXPECT_TRUE(fails_with("overwrites storage", [&] { verify_arena(schedule(), offsets); }));
}

TEST_F(ScheduleVerifier, RefusesAnArenaInWhichAResultOverlapsItsOperand) {
  make_schedule_for({-apply(Cos, {apply(Sin, {g().input({64})})})});
  Ints offsets = plan_arena(schedule(), true).offsets;
  ASSERT_EQ(offsets[result_of("Cos").storage], offsets[result_of("Sin").storage]);
  offsets[result_of("Cos").storage] += kAlignment;
  EXPECT_TRUE(fails_with("overwrites storage", [&] { verify_arena(schedule(), offsets); }));
}

}  // namespace
}  // namespace tfc::test
