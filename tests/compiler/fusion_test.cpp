// Which nodes share a step, and what keeps them apart.

#include "tests/compiler/checked_graph.hpp"
#include "tests/support/onednn.hpp"

namespace tfc::test {
namespace {

using enum Function;

TEST(Fusion, KeepsAttentionWholeAtAnyLength) {
  for (const Int length : {128, 1500, 20'000}) {
    TestGraph g;
    const Expr scores = make(MatMul{}, {g.input({2, length, 32}), g.input({2, 32, length})});
    g.add_outputs({make(MatMul{}, {make(Softmax{}, {scores}), g.input({2, length, 32})})});
    EXPECT_EQ(step_names(g.compiled(host_options())), Names{"MatMul+Softmax+MatMul"}) << length;
  }
}

TEST(Fusion, AnEpilogueEndsAtAValueWithAnotherReader) {
  const auto steps = [](Int exposed, const Shape& addend = {1, 6, 6, 6}) {
    return CheckedGraph([&](TestGraph& g) {
             Exprs chain = {convolved(g)};
             chain.push_back(chain.back() + g.input(addend));
             chain.push_back(apply(Relu, {chain.back()}));
             return exposed == 2 ? Exprs{chain[2]} : Exprs{chain[2], chain[exposed]};
           })
        .steps();
  };
  EXPECT_EQ(steps(2), Names{"Convolution+Add+Relu"});
  EXPECT_EQ(steps(1), (Names{"Convolution+Add", "Relu"}));
  EXPECT_EQ(steps(0), (Names{"Convolution", "Add+Relu"}));
  EXPECT_EQ(steps(2, {2, 6, 6, 6}), (Names{"Convolution", "Add+Relu"}));
}

TEST(Fusion, AttentionIsOneStepUnlessItsScoresAreRead) {
  const auto steps = [](bool exposes_scores) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr scores =
                 make(Softmax{}, {make(MatMul{}, {g.input({4, 96, 8}), g.input({4, 8, 96})})});
             const Expr result = make(MatMul{}, {scores, g.input({4, 96, 8})});
             return exposes_scores ? Exprs{result, scores} : Exprs{result};
           })
        .steps();
  };
  EXPECT_EQ(steps(false), Names{"MatMul+Softmax+MatMul"});
  EXPECT_EQ(steps(true), (Names{"MatMul", "Softmax", "MatMul"}));
}

TEST(Fusion, StopsAtABranch) {
  EXPECT_EQ(CheckedGraph([](TestGraph& g) {
              const Expr predicate = g.input({}, DType::Bool);
              const Expr y = convolved(g);
              g.graph().set_origin({.guard = predicate.id()});
              const Expr taken = apply(Relu, {y});
              g.graph().set_origin({});
              return Exprs{select(predicate, taken, 0)};
            }).steps(),
            (Names{"Convolution", "Relu", "Select"}));
}

TEST(Fusion, ABiasGradientJoinsOnlyItsOwnFilterGradient) {
  if (!kHasOnednn) GTEST_SKIP() << "only oneDNN has a kernel for both";
  const auto steps = [](bool shares_gradient, Reduction reduction, const Ints& axes) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr dy = image(g);
             const ConvolutionFilterGradient op{.window = {{.input = 6}, {.input = 6}},
                                                .groups = 1};
             return Exprs{reduce(shares_gradient ? dy : image(g), reduction, axes),
                          make(op, {image(g), dy})};
           })
        .steps()
        .size();
  };
  EXPECT_EQ(steps(true, Reduction::Sum, {1, 2}), 1U);
  EXPECT_EQ(steps(false, Reduction::Sum, {1, 2}), 2U);
  EXPECT_EQ(steps(true, Reduction::Mean, {1, 2}), 2U);
  EXPECT_EQ(steps(true, Reduction::Sum, {1}), 2U);
}

}  // namespace
}  // namespace tfc::test
