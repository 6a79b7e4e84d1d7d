// The last passes on layers of bytes: signed codes for Arm, and shorter epilogues.

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "compiler/precision/passes.hpp"
#include "kernels/machine/named_targets.hpp"
#include "tests/support/interpreter.hpp"
#include "tests/support/step_trial.hpp"
#include "tests/support/test_graph.hpp"

namespace tfc::test {
namespace {

using DType::F32, DType::I8, DType::U8;

Expr codes_of(Expr x) { return apply(Function::Quantize, {x * 150 + 100}); }

/// A padded 3x3 convolution of bytes, as floats near 1.
Expr byte_layer(TestGraph& g, Expr codes, Int zero_point = 0) {
  const Shape image = codes.type().fixed().shape;
  Ints weights(9 * image[3] * 8);
  std::ranges::generate(
      weights, [&] { return std::uniform_int_distribution<Int>(-128, 127)(g.generator()); });
  Convolution op{.sums = Sums::Wide};
  Window window;
  for (const Int extent : {image[1], image[2]})
    window.push_back({.input = extent, .size = 3, .pad_before = 1, .pad_after = 1});
  op.window = window;
  if (zero_point != 0) op.padding.assign(image[3], zero_point);
  return cast(make(op, {codes, constant(g.graph(), {I8, {3, 3, image[3], 1, 8}}, weights)}), F32) *
         2e-5;
}

Int count_of(const Graph& graph, const std::function<bool(const Node&)>& is_wanted) {
  return std::ranges::count_if(graph.ordered_nodes(),
                               [&](NodeId id) { return is_wanted(graph.node(id)); });
}

Int count_of(const Graph& graph, Function function) {
  return count_of(graph, [&](const Node& node) { return node.op.is(function); });
}

/// The most that a byte of an output changes by `pass`.
Int change_by(Graph& graph, const std::function<void()>& pass) {
  Int most = 0;
  std::mt19937 generator(1);  // NOLINT(bugprone-random-generator-seed): tests must repeat
  std::vector<ConstantData> inputs;
  for (const NamedValue& input : graph.inputs())
    inputs.push_back(std::make_shared<Buffer>(
        random_array(graph.value(input.value).type.fixed(), generator).data));
  const std::vector<ConstantData> before = interpret(graph, inputs);
  pass();
  const std::vector<ConstantData> after = interpret(graph, inputs);
  for (std::size_t i = 0; i < before.size(); ++i) {
    for (Int byte = 0; byte < graph.value(graph.outputs()[i].value).type.bytes().fixed(); ++byte)
      most = std::max<Int>(
          most, std::abs(before[i]->as<std::uint8_t>()[byte] - after[i]->as<std::uint8_t>()[byte]));
  }
  return most;
}

/// Expects all products to become signed, with no change in a result.
void sign(TestGraph& g, const Exprs& outputs) {
  g.add_outputs(outputs);
  EXPECT_EQ(change_by(g.graph(),
                      [&] { sign_bytes(g.graph(), {.target = usual_target(kNeonDotprodIsa, 1)}); }),
            0);
  EXPECT_EQ(count_of(g.graph(),
                     [&](const Node& node) {
                       return node.op.is_product() &&
                              g.graph().value(node.inputs[0]).type.dtype != I8;
                     }),
            0);
}

Int unsigned_values(const Graph& graph) {
  return count_of(graph,
                  [&](const Node& node) { return graph.value(node.outputs[0]).type.dtype == U8; });
}

TEST(SignedBytes, ComeStraightFromTheQuantizers) {
  for (const Int zero_point : {0, 100}) {
    TestGraph g;
    const Expr first = codes_of(g.input({1, 5, 6, 8}));
    const Expr second = codes_of(byte_layer(g, first, zero_point));
    const Expr joined = transpose(concat({first, second}, 3), {0, 2, 1, 3});
    sign(g, {byte_layer(g, joined, zero_point), cast(second, F32) + cast(first, F32)});
    EXPECT_EQ(unsigned_values(g.graph()), 0);
    EXPECT_EQ(count_of(g.graph(), Function::Quantize), 2);
  }
}

TEST(SignedBytes, LeaveOtherReadersTheirUnsignedOnes) {
  TestGraph g;
  const Expr codes = codes_of(g.input({1, 5, 6, 8}));
  sign(g, {codes, byte_layer(g, codes), byte_layer(g, g.input({1, 4, 4, 3}, U8), 7)});
  EXPECT_EQ(count_of(g.graph(), Function::Quantize), 1);
}

TEST(SignedBytes, AreMadeOutsideTheBranchThatFirstReadsThem) {
  TestGraph g;
  const Expr codes = codes_of(g.input({1, 5, 6, 8}));
  const Expr never = less(g.input({}), -100);
  g.graph().set_origin({.guard = never.id()});
  const Expr in_branch = byte_layer(g, codes);
  g.graph().set_origin({});
  sign(g, {select(never, in_branch, cast(codes, F32))});
  EXPECT_EQ(count_of(g.graph(),
                     [](const Node& node) {
                       return node.op.is(Function::Quantize) && node.origin.guard == kNone;
                     }),
            1);
}

Int rough_swishes(const Graph& graph) {
  return count_of(graph, [](const Node& node) {
    return node.op.is(Function::Swish) && node.op.as<Elementwise>()->alpha != 0;
  });
}

TEST(ShortEpilogues, RoughenASwishOnlyOfSumsThatTfcHasCalibrated) {
  for (const bool is_calibrated : {false, true}) {
    TestGraph g;
    const Expr x = g.input({1, 5, 6, 8});
    g.add_outputs({codes_of(apply(Function::Swish, {byte_layer(g, codes_of(x))})),
                   codes_of(apply(Function::Swish, {x}))});
    const CompileOptions options{.may_depend_on_host = false};
    EXPECT_LE(change_by(g.graph(), [&] { shorten_epilogues(g.graph(), options, is_calibrated); }),
              1);
    EXPECT_EQ(rough_swishes(g.graph()), is_calibrated ? 1 : 0);
  }
}

TEST(ShortEpilogues, TakeNoScalarForAGate) {
  TestGraph g;
  g.add_outputs({codes_of(g.input({}) * g.input({}))});
  EXPECT_EQ(change_by(g.graph(),
                      [&] { shorten_epilogues(g.graph(), {.may_depend_on_host = false}, true); }),
            0);
}

TEST(ShortEpilogues, FoldScalesIntoAGateThatIsSmall) {
  for (const Int side : {8, 2}) {
    TestGraph g;
    const Expr x =
        cast(g.input({1, side, side, 8}, U8), F32) * (g.weights({8}) * 0.02) + g.weights({8});
    g.add_outputs({codes_of(x * g.input({1, 1, 1, 8}))});
    EXPECT_LE(change_by(g.graph(),
                        [&] { shorten_epilogues(g.graph(), {.may_depend_on_host = false}, true); }),
              1);
    // The cast, the scales and the quantizer.
    EXPECT_EQ(count_of(g.graph(),
                       [&](const Node& node) {
                         return g.graph().value(node.outputs[0]).type.shape == x.shape();
                       }),
              side == 8 ? 3 : 5);
  }
}

}  // namespace
}  // namespace tfc::test
