#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/fusion/bound_step.hpp"
#include "tests/support/onednn.hpp"
#include "tests/support/test_graph.hpp"

namespace tfc::test {
namespace {

/// Whether oneDNN may run a product and `activation` as one step.
bool onednn_may_fuse(Function activation, OnednnPolicy policy) {
  TestGraph g;
  g.add_outputs({apply(activation, {g.op("MatMul", {g.input({32, 32}), g.weights({32, 32})})})});
  const BoundStep bound(g.graph(), g.graph().ordered_nodes());
  const CompileOptions options = options_for(host_isas().back(), 1, policy);
  return std::ranges::any_of(allowed_choices(bound.step, options),
                             [](const Choice& choice) { return choice.kernel->is_onednn; });
}

TEST(OnednnChoices, AnActivationThatLosesSpecialValuesNeedsTheUsersWish) {
  if (!kHasOnednn) GTEST_SKIP() << "it needs oneDNN";
  EXPECT_TRUE(onednn_may_fuse(Function::Tanh, OnednnPolicy::kAuto));
  for (const Function activation : {Function::Relu, Function::Relu6, Function::Gelu}) {
    EXPECT_FALSE(onednn_may_fuse(activation, OnednnPolicy::kAuto));
    EXPECT_TRUE(onednn_may_fuse(activation, OnednnPolicy::kAlways));
  }
}

}  // namespace
}  // namespace tfc::test
