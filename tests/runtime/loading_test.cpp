#include <gtest/gtest.h>

#include "runtime/load/loaded_plan.hpp"
#include "support/failure.hpp"
#include "tests/support/onednn.hpp"
#include "tests/support/test_graph.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

class Loading : public testing::Test {
 protected:
  Loading() {
    g_.add_outputs({g_.pool(
        "MaxPool", apply(Function::Relu, {g_.convolve(g_.input({1, 24, 24, 64}), {3, 3}, 64)}), 2,
        2)});
  }

  const TestGraph& graph() const { return g_; }
  CompiledPlan compiled() const { return g_.compiled(host_options()); }

  static std::string note_of(CompiledPlan plan) {
    return LoadedPlan({.plan = std::move(plan.plan), .weights = plan.weights.bytes()}, nullptr)
        .note();
  }

  /// Why the plan is refused once `change` has been made to it.
  std::optional<Cause> refusal(const std::function<void(StoredPlan&, Entry&)>& change) const {
    CompiledPlan plan = compiled();
    change(plan.plan, *plan.plan.entries[0]);
    try {
      note_of(std::move(plan));
    } catch (const Failure& failure) {
      return failure.cause();
    }
    return std::nullopt;
  }

 private:
  TestGraph g_;
};

TEST_F(Loading, UsesWeightsInPlace) { EXPECT_EQ(note_of(compiled()), ""); }

TEST_F(Loading, RepacksForAnotherKernelAndSaysSo) {
  for (const char* kernel : {"portable", kHasOnednn ? "onednn.convolution" : "jit.window"}) {
    const auto changed = [&] {
      CompiledPlan plan = compiled();
      std::string& name = plan.plan.entries[0]->steps[0]->kernel;
      EXPECT_TRUE(name.contains("winograd"));
      name = kernel;
      return plan;
    };
    EXPECT_TRUE(note_of(changed()).contains("1 weights were repacked")) << kernel;
    EXPECT_LT(graph().error_of(changed()), 1e-5) << kernel;
  }
}

TEST_F(Loading, GivesARetiredKernelsStepToOneThatRoundsAlike) {
  for (const bool allows_winograd : {true, false}) {
    CompileOptions options = host_options();
    options.allows_winograd = allows_winograd;
    CompiledPlan plan = graph().compiled(options);
    plan.plan.entries[0]->steps[0]->kernel = "a retired kernel";
    const LoadedPlan loaded({.plan = std::move(plan.plan), .weights = plan.weights.bytes()},
                            nullptr);
    EXPECT_EQ(loaded.entries()[0].instructions[0].kernel->name.contains("winograd"),
              allows_winograd);
    EXPECT_TRUE(loaded.note().contains("1 steps run on other kernels than planned, 0 of them"));
  }
}

TEST_F(Loading, RunsAStepInPlaceWhenEveryFastKernelIsRetired) {
  TestGraph g;
  const Expr x = g.convolve(g.input({1, 12, 12, 16}), {1, 1}, 16);
  const Expr sum = g.convolve(g.input({1, 12, 12, 16}), {3, 3}, 16) + make(Softmax{}, {x});
  g.add_outputs({reduce(sum, Reduction::Max, {3})});
  CompiledPlan plan = g.compiled(host_options());
  const Entry& entry = *plan.plan.entries[0];
  Int in_place = 0;
  for (const auto& step : entry.steps)
    in_place += std::ssize(UnpackedStep(entry, *step).overwritten_inputs());
  ASSERT_GT(in_place, 0);

  Runner retired(std::make_shared<LoadedPlan>(
      PlanContents{.plan = std::move(plan.plan), .weights = plan.weights.bytes()}, nullptr,
      LoadOptions{.kernels = {}}));
  Runner planned(g.compiled(host_options()));
  for (Runner* runner : {&retired, &planned}) {
    runner->read_inputs({});
    runner->executor().run();
  }
  EXPECT_LT(relative_error(retired.outputs()[0], planned.outputs()[0]), 1e-5);
}

TEST_F(Loading, ChoosesAgainForSettingsThatTheKernelDoesNotKnow) {
  CompiledPlan plan = compiled();
  plan.plan.entries[0]->steps[0]->settings = {-7, 1, 1};
  EXPECT_TRUE(note_of(std::move(plan)).contains("1 steps run on other kernels"));
}

TEST_F(Loading, UpgradesAPlanWithNoTargetAndNoConfigs) {
  if (host_isa().architecture != Architecture::kX86) GTEST_SKIP() << "such plans are for x86";
  CompiledPlan plan = compiled();
  plan.plan.target.reset();
  for (const auto& step : plan.plan.entries[0]->steps) {
    step->most_threads = 0;
    step->settings.clear();
  }
  const LoadedPlan loaded({.plan = std::move(plan.plan), .weights = plan.weights.bytes()}, nullptr);
  ASSERT_NE(loaded.contents().plan.target, nullptr);
  EXPECT_EQ(loaded.contents().plan.target->l2_bytes, 1 << 20);
  for (const Instruction& instruction : loaded.entries()[0].instructions) {
    EXPECT_GT(instruction.step->most_threads, 0U);
    EXPECT_EQ(instruction.kernel->name, instruction.step->kernel);
  }
}

TEST_F(Loading, RefusesWhatItDoesNotKnow) {
  EXPECT_EQ(refusal([](StoredPlan&, Entry&) {}), std::nullopt);
  EXPECT_EQ(refusal([](StoredPlan& plan, Entry&) { plan.features = {"loops"}; }), Cause::kTooNew);
  EXPECT_EQ(
      refusal([](StoredPlan& plan, Entry&) { plan.target->cpu_features.emplace_back("sve"); }),
      Cause::kTooNew);
  EXPECT_EQ(refusal([](StoredPlan& plan, Entry&) { plan.target->registers = 64; }), Cause::kTooNew);
  EXPECT_EQ(refusal([](StoredPlan& plan, Entry&) { plan.target->l2_bytes = 0; }), Cause::kCorrupt);
}

TEST_F(Loading, RefusesStepsThatWouldLeaveTheirMemory) {
  const std::vector<std::function<void(Entry&)>> changes = {
      [](Entry& entry) { entry.arena_bytes -= 64; },
      [](Entry& entry) { entry.inputs[0]->shape[1] -= 1; },
      [](Entry& entry) { entry.inputs[0]->time_axis = 9; },
      [](Entry& entry) { entry.inputs[0]->time_axis = 1; },
      [](Entry& entry) { entry.outputs[0]->time_axis = entry.outputs[0]->rate = 1; },
      [](Entry& entry) { entry.end_variable = "absent"; },
      [](Entry& entry) { entry.flush_granules = -1; },
      [](Entry& entry) { entry.flush_granules = 1; },
      [](Entry& entry) { entry.tensors[0]->offset = -4; },
      [](Entry& entry) { entry.tensors[0]->port = 1; },
      [](Entry& entry) { entry.tensors[0]->layout->strides[1] *= 2; },
      [](Entry& entry) { entry.tensors[0]->layout.reset(); },
      [](Entry& entry) { entry.tensors[1]->offset += 64; },
      [](Entry& entry) { entry.tensors[1]->layout->transforms[0]->matrix.pop_back(); },
      [](Entry& entry) { entry.tensors.back()->space = Space::Input; },
      [](Entry& entry) { entry.tensors.back()->space = Space::Internal; },
      [](Entry& entry) { entry.steps[0]->ops[0]->inputs[0] = 99; },
      [](Entry& entry) { entry.steps[0]->ops[0]->op.AsConvolution()->window[0].stride = 2; },
      [](Entry& entry) { entry.steps[0]->ops.erase(entry.steps[0]->ops.begin()); },
  };
  for (const auto& change : changes) {
    EXPECT_EQ(refusal([&](StoredPlan&, Entry& entry) { change(entry); }), Cause::kCorrupt)
        << "change " << &change - changes.data();
  }
}

}  // namespace
}  // namespace tfc::test
