// Layers that would leave vectors idle, or have no fast kernel in their own dtype or spelling.

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "tests/support/step_trial.hpp"

namespace tfc::test {
namespace {

using enum Function;
using Names = std::vector<std::string>;

struct Compiled {
  Names steps;
  /// The output channels of the last filter.
  Int channels = 0;

  explicit Compiled(const Build& build, double tolerance = 2e-5) {
    TestGraph g;
    g.add_outputs(build(g));
    for (const Isa isa : host_isas()) {
      CompiledPlan plan = g.compiled(options_for(isa, 2, OnednnPolicy::kNever));
      steps = step_names(plan);
      for (const auto& tensor : plan.plan.entries[0]->tensors) {
        if (tensor->space == Space::Weights && tensor->shape.size() == 5)
          channels = tensor->shape[4];
      }
      EXPECT_LT(g.error_of(std::move(plan)), tolerance);
    }
  }
};

TEST(NarrowLayers, AConvolutionMakesSeveralPixelsAtOnce) {
  for (const Int channels : {1, 2, 3}) {
    for (const WindowAxis width :
         {WindowAxis{.input = 240, .size = 7, .pad_before = 3, .pad_after = 3},
          WindowAxis{.input = 101, .size = 9, .stride = 2, .pad_after = 1},
          WindowAxis{.input = 64, .size = 5, .dilation = 2, .pad_before = 9}}) {
      const Compiled compiled([&](TestGraph& g) {
        const WindowAxis height{.input = 12, .size = 3, .pad_before = 1};
        const Expr y =
            make(Convolution{.window = Window{height, width}},
                 {g.input({2, 12, width.input, 5}), g.weights({3, width.size, 5, 1, channels})});
        return Exprs{apply(Swish, {y + g.weights({channels})})};
      });
      // Eight lanes hold only two pixels of three channels, which does not make up for a stride.
      const bool gains = channels < 3 || width.stride == 1 || host_has(kAvx512Isa);
      // Nor do four lanes gain for more than one channel.
      if (width.dilation == 1 && gains && (channels == 1 || !host_has(kNeonIsa))) {
        EXPECT_GT(compiled.channels, channels);
      }
      if (width.input == 240) {
        EXPECT_EQ(compiled.steps, Names{"Convolution+Add+Swish"});
      }
    }
  }
}

TEST(NarrowLayers, ATransposedConvolutionMakesAllItsPhasesAtOnce) {
  for (const WindowAxis axis :
       {WindowAxis{.input = 30, .size = 9, .stride = 3, .pad_before = 3, .pad_after = 3},
        WindowAxis{.input = 31, .size = 4, .stride = 2},
        WindowAxis{.input = 40, .size = 2, .stride = 2},
        WindowAxis{.input = 29, .size = 3, .dilation = 2, .pad_before = 6, .pad_after = 1}}) {
    const Compiled compiled([&](TestGraph& g) {
      const WindowAxis other{.input = 21, .size = 3, .stride = 2, .pad_after = 1};
      const Exprs operands = {g.input({2, other.output(), axis.output(), 12}),
                              g.weights({3, axis.size, 3, 1, 12})};
      return Exprs{make(ConvolutionInputGradient{.window = Window{other, axis}}, operands) +
                   g.weights({3})};
    });
    EXPECT_FALSE(compiled.steps[0].contains("Gradient"));
    EXPECT_GE(compiled.channels, 3 * 2 * axis.stride);
  }
}

TEST(NarrowLayers, HalfPrecisionRunsAsOneFloat32Step) {
  for (const DType dtype : {DType::F16, DType::BF16}) {
    const Compiled compiled(
        [&](TestGraph& g) {
          const Exprs operands = {cast(g.input({9, 40}), dtype), cast(g.weights({40, 33}), dtype)};
          return Exprs{apply(Relu, {make(MatMul{}, operands) + cast(g.weights({33}), dtype)})};
        },
        dtype == DType::F16 ? 1e-3 : 8e-3);
    EXPECT_EQ(compiled.steps, Names{"Cast+Cast+MatMul+Cast+Add+Relu"});
  }
}

Expr standardized(Expr x, const Ints& axes, const Ints& variance_axes) {
  const Expr centred = x - reduce(x, Reduction::Mean, axes);
  return centred *
         apply(Rsqrt, {reduce(centred * centred, Reduction::Mean, variance_axes) + 0.001});
}

TEST(Norms, OfGroupsAndInstancesAreOneStep) {
  const Compiled groups([](TestGraph& g) {
    const Expr x = reshape(g.input({2, 9, 7, 12}), {2, 9, 7, 4, 3});
    const Expr y = standardized(x, {1, 2, 4}, {1, 2, 4}) * g.weights({4, 3});
    return Exprs{apply(Swish, {reshape(y, {2, 9, 7, 12})})};
  });
  EXPECT_EQ(groups.steps, Names{"Normalize+Mul+Swish"});
  const auto steps_for = [](const Ints& axes, const Ints& variance_axes) {
    return Compiled([&](TestGraph& g) {
             return Exprs{standardized(g.input({2, 9, 7, 12}), axes, variance_axes)};
           })
        .steps;
  };
  EXPECT_EQ(steps_for({1, 2}, {1, 2}), Names{"Normalize"});
  EXPECT_EQ(steps_for({2, 3}, {2, 3}), Names{"Normalize"});
  EXPECT_FALSE(std::ranges::contains(steps_for({1, 2}, {1}), "Normalize"));
  EXPECT_FALSE(std::ranges::contains(steps_for({0, 1}, {0, 1}), "Normalize"));
}

TEST(ArgMax, AfterAResizeStoresNoLargeImageEvenAsKerasSpellsIt) {
  const Compiled compiled([](TestGraph& g) {
    const Expr x =
        make(Resize{.interpolation = Interpolation::Bilinear, .height = 200, .width = 200},
             {g.input({1, 9, 9, 21}) * apply(Floor, {g.input({1, 9, 9, 1})})});
    const Expr sign = apply(BitAnd, {make(Bitcast{.dtype = DType::I32}, {x}),
                                     g.integer(std::numeric_limits<std::int32_t>::min())});
    const Expr mended = select(both(equal(x, 0), less(sign, 0)), -1e-30, x);
    return Exprs{g.op("ArgMax", {mended, g.integer(3)}, {{"output_type", DType::I32}})};
  });
  EXPECT_TRUE(compiled.steps.back().contains("Resize") && compiled.steps.back().ends_with("Sort"))
      << compiled.steps.back();
}

TEST(NarrowLayers, AProductWithOneColumnIsASumAlongTheDepth) {
  for (const Shape& matrix : {Shape{70, 1}, Shape{300, 2}}) {
    const Compiled compiled([&](TestGraph& g) {
      return Exprs{make(MatMul{}, {g.input({9, matrix[0]}), g.weights(matrix)})};
    });
    EXPECT_EQ(compiled.steps, Names{"Mul+ReduceSum"});
  }
}

TEST(NarrowLayers, ADepthwiseMultiplierRepeatsTheChannels) {
  const Compiled compiled([](TestGraph& g) {
    return Exprs{g.op("DepthwiseConv2dNative", {g.input({2, 9, 8, 5}), g.weights({3, 2, 5, 3})},
                      {{"strides", Ints(4, 1)}, {"padding", "SAME"}})};
  });
  EXPECT_EQ(compiled.channels, 1);
}

TEST(NarrowLayers, ASoftmaxOfShortOrCrossingRowsRunsAlongThePixels) {
  for (const bool log : {false, true}) {
    const Compiled compiled([&](TestGraph& g) {
      const Expr channels_first = transpose(g.input({2, 21, 30, 20}) * 9, {0, 2, 3, 1});
      return Exprs{make(Softmax{.log = log}, {g.input({40, 30, 3}) * 9}),
                   make(Softmax{.log = log}, {channels_first})};
    });
    for (const std::string& step : compiled.steps) EXPECT_FALSE(step.contains("Softmax"));
  }
}

TEST(DeepProducts, AreBlockedWithoutCopies) {
  const Compiled compiled([](TestGraph& g) {
    return Exprs{apply(Relu, {make(MatMul{}, {g.input({25, 4101}), g.weights({4101, 130})})})};
  });
  EXPECT_EQ(compiled.steps, (Names{"MatMul", "MatMul+Add", "MatMul+Add", "MatMul+Add+Relu"}));
}

TEST(Products, TakeWidePanelsOnlyWhereTheOthersLeaveOneOver) {
  if (!host_has(kAvx2Isa)) GTEST_SKIP() << "these widths are those of AVX2";
  for (const Int channels : {24, 32}) {
    TestGraph g;
    g.add_outputs({apply(Relu, {make(MatMul{}, {g.input({97, 64}), g.weights({64, channels})})})});
    CompiledPlan plan = g.compiled(options_for(host_isas().front(), 1, OnednnPolicy::kNever));
    EXPECT_EQ(plan.plan.entries[0]->steps[0]->settings.size(), channels == 24 ? 1U : 0U);
    EXPECT_LT(g.error_of(std::move(plan)), 1e-5);
  }
}

TEST(OneQuery, ReadsKeysAndValuesWhereTheyLie) {
  for (const Int width : {16, 24, 72}) {
    const Compiled compiled([&](TestGraph& g) {
      const Expr keys = transpose(g.input({50, 3, width}), {1, 2, 0});
      const Expr values = transpose(g.input({50, 3, width}), {1, 0, 2});
      const Expr scores = make(MatMul{}, {g.input({3, 1, width}), keys}) * 0.1;
      return Exprs{make(MatMul{}, {make(Softmax{}, {scores}), values})};
    });
    EXPECT_EQ(compiled.steps, std::vector<std::string>{"Attend"});
  }
}

TEST(HugeTensors, KeepTheirFastKernels) {
  TestGraph g;
  const Expr frame = apply(Relu, {g.convolve(g.input({1, 2160, 3840, 3}), {3, 3}, 80)});
  const Expr scores = make(MatMul{}, {g.input({4, 16411, 32}), g.input({4, 32, 16411})});
  g.add_outputs({frame, g.convolve(frame, {3, 3}, 80),
                 make(MatMul{}, {make(Softmax{}, {scores}), g.input({4, 16411, 32})})});
  const CompiledPlan plan = g.compiled(options_for(host_isa(), 2, OnednnPolicy::kNever));
  for (const auto& step : plan.plan.entries[0]->steps) EXPECT_NE(step->kernel, "portable");
  EXPECT_TRUE(std::ranges::contains(step_names(plan), "MatMul+Softmax+MatMul"));
}

}  // namespace
}  // namespace tfc::test
