// Each fast kernel at sizes below, at and above its tiles.

#include "support/failure.hpp"
#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

using enum Function;

constexpr std::array<Int, 9> kChannels = {1, 3, 8, 15, 16, 17, 48, 64, 81};
constexpr std::array<Int, 6> kWidths = {1, 5, 6, 7, 15, 31};

Expr with_epilogue(TestGraph& g, Expr y) {
  return apply(Relu, {y + g.weights({y.shape().back()}) + g.input(y.shape())});
}

TEST_F(FastKernels, Pointwise) {
  for (const Int channels : kChannels) {
    for (const Int width : kWidths) {
      check([&](TestGraph& g) {
        return Exprs{with_epilogue(
            g, g.convolve(g.input({2, 3, width, width + 2}), {1, 1}, channels, 1 + width % 2))};
      });
    }
    check([&](TestGraph& g) {
      const Expr scaled =
          apply(Relu, {g.input({2, 9, 7, channels}) * g.input({2, 1, 1, channels})});
      return Exprs{apply(Gelu, {g.convolve(scaled, {1, 1}, 70)})};
    });
  }
  expect_checked({"jit.matmul", "jit.window", "onednn.convolution"});
}

TEST_F(FastKernels, MatMul) {
  for (const Int columns : kChannels) {
    for (const Int rows : kWidths) {
      check([&](TestGraph& g) {
        return Exprs{
            with_epilogue(g, make(MatMul{}, {g.input({rows, 9}), g.weights({9, columns})}))};
      });
      check([&](TestGraph& g) {
        return Exprs{g.op("BatchMatMulV2", {g.input({2, 1, 5, rows}), g.input({1, 3, columns, 5})},
                          {{"adj_x", 1}, {"adj_y", 1}})};
      });
    }
  }
  // Weights beyond the cache change the order of the work.
  check([](TestGraph& g) {
    return Exprs{make(MatMul{}, {apply(Abs, {g.input({13, 1100})}), g.weights({1100, 450})})};
  });
  expect_checked({"jit.matmul", "onednn.matmul"});
}

TEST_F(FastKernels, ProductsThatAreReduced) {
  for (const Reduction reduction : {Reduction::Max, Reduction::Mean, Reduction::Min}) {
    for (const Int columns : {1, 17, 128, 150}) {
      check([&](TestGraph& g) {
        const Expr y =
            make(MatMul{}, {apply(Abs, {g.input({2, 391, 5})}), g.weights({1, 5, columns})});
        return Exprs{reduce(with_epilogue(g, y), reduction, {1})};
      });
      check([&](TestGraph& g) {
        const Expr y = g.convolve(g.input({2, 23, 11, 6}), {1, 1}, columns);
        return Exprs{reduce(y, reduction, columns == 17 ? Ints{0, 1, 2} : Ints{1, 2})};
      });
    }
  }
  expect_checked({"jit.matmul_reduce"});
}

TEST_F(FastKernels, OnManyThreads) {
  const auto expect_taken = [&](std::string_view kernel, const Build& build) {
    EXPECT_TRUE(check_on_many_threads(build).contains(kernel)) << kernel;
  };
  // Shares that end within panels, half panels, and blocks of the depth.
  for (const Int rows : {1, 13, 50}) {
    for (const Int columns : {64, 190, 450}) {
      expect_taken("jit.matmul", [&](TestGraph& g) {
        const Expr x = apply(Abs, {g.input({rows, 1031})});
        return Exprs{with_epilogue(g, make(MatMul{}, {x, g.weights({1031, columns})}))};
      });
    }
  }
  // The small image is done in phases.
  for (const Shape& image : {Shape{1, 7, 9, 130}, Shape{2, 41, 38, 20}}) {
    expect_taken("jit.winograd4", [&](TestGraph& g) {
      return Exprs{with_epilogue(g, g.convolve(g.input(image), {3, 3}, 140))};
    });
  }
  for (const bool has_epilogue : {false, true}) {
    expect_taken("jit.attention", [&](TestGraph& g) {
      const Expr keys = transpose(g.input({2, 70, 3, 8}), {0, 2, 3, 1});
      Expr weights = make(Softmax{}, {make(MatMul{}, {g.input({2, 3, 101, 8}), keys})});
      if (has_epilogue) weights = weights * g.input({2, 1, 101, 70});
      return Exprs{with_epilogue(g, make(MatMul{}, {weights, g.input({2, 1, 70, 20})}))};
    });
  }
  for (const Shape& shape : {Shape{2, 49, 300}, Shape{1, 1100, 130}, Shape{1, 3, 20}}) {
    expect_taken("jit.reduce",
                 [&](TestGraph& g) { return Exprs{reduce(g.input(shape), Reduction::Mean, {1})}; });
  }
  expect_taken("jit.matmul_reduce", [](TestGraph& g) {
    const Expr y = make(MatMul{}, {g.input({3, 500, 9}), g.weights({1, 9, 140})});
    return Exprs{reduce(y, Reduction::Mean, {1})};
  });
}

TEST_F(FastKernels, DenseWindows) {
  for (const Int channels : kChannels) {
    for (const Int width : kWidths) {
      check([&](TestGraph& g) {
        return Exprs{with_epilogue(
            g, g.convolve(g.input({2, 5, width, width % 7 * 3 + 1}), {3, 3}, channels))};
      });
    }
    for (const Shape& window :
         {Shape{5, 5}, Shape{1, 7}, Shape{7, 1}, Shape{1, 3}, Shape{5, 1}, Shape{4, 2}}) {
      check([&](TestGraph& g) {
        return Exprs{apply(Swish, {g.convolve(g.input({1, 6, 9, 5}), window, channels)})};
      });
    }
    check([&](TestGraph& g) {
      return Exprs{g.convolve(g.input({1, 9, 33, 3}), {7, 7}, channels, 2)};
    });
    check([&](TestGraph& g) {
      return Exprs{with_epilogue(g, g.convolve(g.input({1, 3, 5, 6, 4}), {3, 3, 3}, channels))};
    });
    check([&](TestGraph& g) {
      const Attributes attributes = {{"strides", Ints{1, 1, 2, 1}},
                                     {"dilations", Ints{1, 2, 3, 1}},
                                     {"padding", "EXPLICIT"},
                                     {"explicit_paddings", Ints{0, 0, 6, 0, 1, 9, 0, 0}}};
      return Exprs{g.op("Conv2D", {g.input({1, 4, 9, 32}), g.weights({2, 3, 16, 2 * channels})},
                        attributes)};
    });
  }
  check([](TestGraph& g) { return Exprs{g.convolve(g.input({1, 9, 10, 130}), {3, 3}, 140)}; });
  // These weights leave L1, so narrow panels are offered too.
  check([](TestGraph& g) {
    return Exprs{with_epilogue(g, g.convolve(g.input({1, 7, 7, 40}), {3, 3}, 192, 2))};
  });
  expect_checked({"jit.window", "jit.winograd2", "jit.winograd4", "onednn.convolution"});
}

TEST_F(FastKernels, NarrowPanelsWithTapsSideBySide) {
  struct Row {
    Int size, stride, dilation;
  };
  for (const auto& [size, stride, dilation] :
       std::to_array<Row>({{2, 1, 1}, {7, 2, 1}, {11, 1, 1}, {16, 3, 1}, {5, 1, 4}, {5, 2, 3}})) {
    const Window window = {{.input = 4, .size = 2},
                           {.input = 47,
                            .size = size,
                            .stride = stride,
                            .dilation = dilation,
                            .pad_before = 9,
                            .pad_after = 4}};
    for (const Int channels : {7, 32}) {
      check([&](TestGraph& g) {
        return Exprs{make(Convolution{.window = window},
                          {g.input({1, 4, 47, 6}), g.weights({2, size, 6, 1, channels})})};
      });
      check([&](TestGraph& g) {
        return Exprs{
            make(ConvolutionInputGradient{.window = window},
                 {g.input({1, 3, window[1].output(), 6}), g.weights({2, size, channels, 1, 6})})};
      });
    }
  }
  expect_checked({"jit.window"});
}

TEST_F(FastKernels, LongFiltersWhoseTapsLieApart) {
  for (const Int inputs : {3, 8, 18}) {
    const Shape image = {1, 4, 170, 2 * inputs};
    check([&](TestGraph& g) {
      return Exprs{
          with_epilogue(g, g.op("Conv2D", {g.input(image), g.weights({2, 140, inputs, 32})},
                                {{"strides", Ints{1, 1, 1, 1}}, {"padding", "VALID"}}))};
    });
    check([&](TestGraph& g) {
      return Exprs{g.op(
          "Conv2D", {g.input(image), g.weights({1, 17, 2 * inputs, 19})},
          {{"strides", Ints{1, 1, 1, 1}}, {"dilations", Ints{1, 1, 3, 1}}, {"padding", "VALID"}})};
    });
  }
  for (const Int stride : {2, 32}) {
    const Int taps = stride == 2 ? 36 : 64;
    check([&](TestGraph& g) {
      return Exprs{g.op(
          "Conv2DBackpropInput",
          {g.ints({1, 1, 60 * stride, 16}), g.weights({1, taps, 16, 5}), g.input({1, 1, 60, 5})},
          {{"strides", Ints{1, 1, stride, 1}}, {"padding", "SAME"}})};
    });
  }
  expect_checked({"jit.window"});
}

TEST_F(FastKernels, LongChannelwiseWindows) {
  for (const Int taps : {10, 14, 31, 45, 70}) {
    for (const char* padding : {"SAME", "VALID"}) {
      const Shape image = {1, 3, 150, taps % 2 == 0 ? 16 : 21};
      const Int stride = 1 + taps % 3 / 2;
      const Attributes window = {{"strides", Ints{1, stride, stride, 1}}, {"padding", padding}};
      const auto filter = [&](TestGraph& g) { return g.weights({2, taps, image[3], 1}); };
      check([&](TestGraph& g) {
        return Exprs{
            with_epilogue(g, g.op("DepthwiseConv2dNative", {g.input(image), filter(g)}, window))};
      });
      check([&](TestGraph& g) {
        const Expr result = g.op("DepthwiseConv2dNative", {g.input(image), filter(g)}, window);
        return Exprs{g.op("DepthwiseConv2dNativeBackpropInput",
                          {g.ints(image), filter(g), g.input(result.shape())}, window)};
      });
      Attributes pool = window;
      pool.emplace("ksize", Ints{1, 1, taps, 1});
      for (const char* name : {"AvgPool", "MaxPool"})
        check([&](TestGraph& g) { return Exprs{g.op(name, {g.input(image)}, pool)}; });
    }
  }
  expect_checked({"jit.window"});
}

TEST_F(FastKernels, ChannelwiseWindows) {
  for (const Int channels : kChannels) {
    for (const Int width : {1, 15, 16, 17, 50}) {
      const Shape image = {2, 4, width, channels};
      check([&](TestGraph& g) {
        return Exprs{
            with_epilogue(g, g.depthwise(g.input(image), 3 + width % 2 * 2, 1 + channels % 2))};
      });
      check([&](TestGraph& g) { return Exprs{g.pool("MaxPool", g.input(image), 3, 2)}; });
      check([&](TestGraph& g) { return Exprs{g.pool("AvgPool", g.input(image), 4, 1)}; });
    }
    check([&](TestGraph& g) {
      return Exprs{g.pool("AvgPool3D", g.input({1, 3, 4, 5, channels}), 2, 2)};
    });
    check([&](TestGraph& g) {
      return Exprs{reduce(g.input({2, 5, 3, 3 * channels}), Reduction::Mean, {1, 2})};
    });
  }
  expect_checked({"jit.window", "jit.reduce", "onednn.pool", "onednn.reduce"});
}

TEST_F(FastKernels, PanelsOfASmallImageWithManyChannels) {
  for (const Int channels : {128, 480, 1152}) {
    check([&](TestGraph& g) {
      return Exprs{with_epilogue(g, g.depthwise(g.input({1, 7, 9, channels}), 3, 1))};
    });
    check([&](TestGraph& g) {
      const Expr pooled = g.pool("AvgPool", g.input({2, 6, 7, channels}), 3, 1);
      return Exprs{g.convolve(g.depthwise(pooled, 5, 2), {1, 1}, 16)};
    });
  }
  expect_checked({"jit.window", "jit.depth_first"});
}

TEST_F(FastKernels, SeveralPixelsOfFewChannelsInAVector) {
  for (const Int channels : {1, 2, 3, 4, 7, 8}) {
    for (const Int width : {67, 131}) {
      const Shape image = {1, 3, width, channels};
      check([&](TestGraph& g) {
        return Exprs{with_epilogue(g, g.depthwise(g.input(image), 3 + width % 3 * 2, 1))};
      });
      check([&](TestGraph& g) {
        const Expr blurred = g.depthwise(g.pool("MaxPool", g.input(image), 3, 1), 3, 1);
        return Exprs{g.pool("AvgPool", blurred + g.weights({channels}), 4, 1) * 3};
      });
    }
    // An operand for each pixel keeps the pixels apart.
    check([&](TestGraph& g) {
      return Exprs{g.depthwise(g.input({1, 2, 70, channels}), 3, 1) * g.input({1, 2, 70, 1})};
    });
  }
  expect_checked({"jit.window", "jit.depth_first"});
}

TEST_F(FastKernels, DepthFirst) {
  for (const Int channels : kChannels) {
    for (const Int stride : {1, 2, 3}) {
      check([&](TestGraph& g) {
        const Expr expanded = apply(Relu6, {g.convolve(g.input({2, 17, 15, 8}), {1, 1}, channels)});
        return Exprs{with_epilogue(
            g, g.convolve(apply(Swish, {g.depthwise(expanded, 3, stride)}), {1, 1}, 20))};
      });
      check([&](TestGraph& g) {
        return Exprs{g.pool("MaxPool", g.convolve(g.input({1, 21, 9, 3}), {3, 3}, channels, stride),
                            2, stride)};
      });
    }
  }
  expect_checked({"jit.depth_first"});
}

TEST_F(FastKernels, DepthFirstAfterAPrologue) {
  for (const Int channels : {1, 3, 24}) {
    for (const Int stride : {1, 2, 4}) {
      check([&](TestGraph& g) {
        const Expr pixels = cast(g.input({2, 19, 23, channels}, DType::U8), DType::F32);
        const Expr scaled = pixels * g.weights({23, channels}, 0.01) + g.input({2, 1, 1, channels});
        return Exprs{with_epilogue(g, g.convolve(scaled, {3, 3}, 20, stride))};
      });
    }
    check([&](TestGraph& g) {
      const Expr x = apply(Relu, {g.input({1, 5, 8, 7, channels}) * g.weights({channels})});
      return Exprs{g.convolve(g.pool("AvgPool3D", x, 2, 2), {1, 1, 1}, 16)};
    });
  }
  expect_checked({"jit.depth_first"});
}

TEST_F(FastKernels, DepthFirstThroughVolumes) {
  for (const Int channels : {3, 16, 70}) {
    for (const Int slices : {1, 4, 7}) {
      check([&](TestGraph& g) {
        const Expr features =
            apply(Relu, {g.convolve(g.input({2, slices, 9, 6, 2}), {3, 3, 3}, channels)});
        const Expr pooled = g.pool("MaxPool3D", features, 2, 2);
        return Exprs{g.pool("AvgPool3D", g.convolve(pooled, {1, 3, 3}, 17), 3, 3)};
      });
    }
  }
  expect_checked({"jit.depth_first"});
}

TEST_F(FastKernels, Gradients) {
  for (const Int channels : kChannels) {
    for (const Int stride : {1, 2, 3}) {
      const Shape image = {2, 5, 17, channels};
      const Window window = {
          {.input = 5, .size = 3, .stride = stride, .pad_before = 1, .pad_after = 1},
          {.input = 17, .size = 2, .stride = stride, .pad_after = 1}};
      const auto slopes = [&](TestGraph& g, Int depth) {
        return g.input({2, window[0].output(), window[1].output(), depth});
      };
      check([&](TestGraph& g) {
        return Exprs{make(ConvolutionInputGradient{.window = window},
                          {slopes(g, 6), g.weights({3, 2, channels, 1, 6})})};
      });
      check([&](TestGraph& g) {
        return Exprs{
            with_epilogue(g, make(ConvolutionInputGradient{.window = window},
                                  {slopes(g, channels), g.weights({3, 2, 1, channels, 1})}))};
      });
      check([&](TestGraph& g) {
        const Expr dy = slopes(g, 20);
        return Exprs{
            make(ConvolutionFilterGradient{.window = window, .groups = 1}, {g.input(image), dy}),
            reduce(dy, Reduction::Sum, {0, 1, 2})};
      });
      check([&](TestGraph& g) {
        return add_op(Pool{.kind = PoolKind::Max, .window = window, .positions = true},
                      {g.input(image)});
      });
      check([&](TestGraph& g) {
        return Exprs{
            make(PoolGradient{.kind = PoolKind::Average, .window = window}, {slopes(g, channels)})};
      });
    }
  }
  check([&](TestGraph& g) {
    const Window pointwise = {{.input = 9, .stride = 3}, {.input = 15}};
    return Exprs{make(ConvolutionFilterGradient{.window = pointwise, .groups = 1},
                      {g.input({2, 9, 15, 2}), g.input({2, 3, 15, 9})})};
  });
  expect_checked({"jit.window", "onednn.input_gradient", "onednn.filter_gradient", "onednn.pool",
                  "onednn.pool_gradient"});
}

TEST_F(FastKernels, Rows) {
  for (const Int length : {1, 7, 8, 16, 17, 128, 129, 300}) {
    const Shape shape = {2, 3, 5, length};
    check([&](TestGraph& g) { return Exprs{make(Softmax{}, {g.input(shape) * g.weights({1})})}; });
    check([&](TestGraph& g) { return Exprs{make(Softmax{}, {g.input(shape)})}; });
    check([&](TestGraph& g) { return Exprs{make(Normalize{.epsilon = 0.01F}, {g.input(shape)})}; });
    check([&](TestGraph& g) { return Exprs{make(Softmax{.log = true}, {g.input(shape)})}; });
    check([&](TestGraph& g) {
      return Exprs{
          with_epilogue(g, make(Normalize{.epsilon = 0.01F}, {g.input(shape) + g.input(shape)}))};
    });
    check([&](TestGraph& g) {
      return Exprs{
          make(Lrn{.radius = 2, .bias = 1, .alpha = 0.1F, .beta = 0.75F}, {g.input(shape)})};
    });
    check([&](TestGraph& g) {
      const Expr keys = transpose(g.input({2, length, 3, 6}), {0, 2, 3, 1});
      const Expr scores =
          make(MatMul{}, {g.input({2, 3, 7, 6}), keys}) + g.input({2, 1, 1, length});
      return Exprs{make(MatMul{}, {make(Softmax{}, {scores}), g.input({2, 1, length, 20})})};
    });
  }
  // More scores than stay in cache.
  check([](TestGraph& g) {
    return Exprs{
        make(MatMul{}, {make(Softmax{}, {make(MatMul{}, {g.input({307, 2}), g.input({2, 2000})})}),
                        g.weights({2000, 3})})};
  });
  expect_checked(
      {"jit.normalization", "jit.attention", "onednn.softmax", "onednn.lrn", "onednn.normalize"});
}

TEST_F(FastKernels, Signals) {
  for (const Int stride : {1, 2, 19}) {
    for (const Int channels : {1, 16, 70}) {
      check([&](TestGraph& g) {
        return Exprs{
            with_epilogue(g, g.convolve(g.input({2, 1, 2111, 2}), {1, 70}, channels, stride))};
      });
    }
  }
  const Window window = {{},
                         {.input = 803, .size = 8, .stride = 4, .pad_before = 2, .pad_after = 3}};
  check([&](TestGraph& g) {
    const Exprs operands = {g.input({1, 1, window[1].output(), 5}), g.weights({1, 8, 20, 1, 5})};
    return Exprs{with_epilogue(g, make(ConvolutionInputGradient{.window = window}, operands))};
  });
  expect_checked({"jit.window"});
}

TEST_F(FastKernels, OtherDtypesAroundAnAnchor) {
  for (const Int channels : kChannels) {
    for (const Shape& window : {Shape{1, 1}, Shape{3, 3}}) {
      check([&](TestGraph& g) {
        const Expr y = g.convolve(g.input({2, 5, 7, 6}), window, channels);
        const Expr flag = g.input(y.shape(), DType::Bool);
        return Exprs{select(flag, cast(less(y, 100), DType::U8), g.input({channels}, DType::U8))};
      });
    }
    check([&](TestGraph& g) {
      const Expr x = cast(g.input({9, channels}, DType::F16), DType::F32);
      const Expr shift = cast(g.input({9, channels}, DType::I8), DType::F32);
      return Exprs{make(MatMul{}, {x + shift, g.weights({channels, 20})})};
    });
  }
  expect_checked({"jit.matmul", "jit.window", "jit.winograd4"});
}

TEST_F(FastKernels, Reductions) {
  using enum Reduction;
  for (const Int channels : {2, 3, 5, 8, 17, 130, 700}) {
    for (const Reduction kind : {Sum, Mean, Max, Min}) {
      for (const Ints& axes : {Ints{3}, Ints{1, 2}, Ints{0}, Ints{1, 2, 3}})
        check(
            [&](TestGraph& g) { return Exprs{reduce(g.input({2, 3, 4, channels}), kind, axes)}; });
    }
    check([&](TestGraph& g) {
      return Exprs{
          reduce(g.input({3, 2, channels}) * g.weights({channels}, 0.1) + 1, Product, {2})};
    });
    check([&](TestGraph& g) { return Exprs{reduce(g.input({4, channels}), Product, {0})}; });
    // The logarithm of a negative number is NaN.
    check([&](TestGraph& g) {
      return Exprs{reduce(apply(Log, {g.input({30, channels}) + 2}), Max, {1})};
    });
    check(
        [&](TestGraph& g) { return Exprs{reduce(g.input({9, channels}, DType::Bool), Min, {1})}; });
    check([&](TestGraph& g) {
      const Expr with_nan = apply(Sqrt, {g.input({30, channels}) + 2});
      return Exprs{make(Sort{.count = 1}, {apply(Round, {with_nan})})};
    });
  }
  expect_checked({"jit.reduce", "jit.reduce_rows"});
}

TEST_F(FastKernels, GroupNorm) {
  for (const auto& [channels, groups] : {std::pair(1, 1), {6, 2}, {16, 8}, {23, 23}, {40, 4}}) {
    const Normalize op{.epsilon = 0.001F, .groups = groups};
    const Shape image = {2, 13, 17, channels};
    check([&](TestGraph& g) { return Exprs{with_epilogue(g, make(op, {g.input(image)}))}; });
  }
  expect_checked({"jit.group_norm"});
}

TEST_F(FastKernels, Resizing) {
  for (const Int channels : {1, 3, 8, 21}) {
    for (const Sampling sampling :
         {Sampling::Asymmetric, Sampling::AlignCorners, Sampling::HalfPixel}) {
      for (const auto& [height, width] : {std::pair(4, 3), {25, 31}, {9, 1}}) {
        const Resize bilinear{.interpolation = Interpolation::Bilinear,
                              .sampling = sampling,
                              .height = height,
                              .width = width};
        Resize nearest = bilinear;
        nearest.interpolation = Interpolation::Nearest;
        Resize bicubic = bilinear;
        bicubic.interpolation = Interpolation::Bicubic;
        const Shape image = {2, 9, 11, channels};
        check(
            [&](TestGraph& g) { return Exprs{with_epilogue(g, make(bicubic, {g.input(image)}))}; });
        check([&](TestGraph& g) {
          return Exprs{with_epilogue(g, make(bilinear, {g.input(image)}))};
        });
        check(
            [&](TestGraph& g) { return Exprs{make(nearest, {g.input(image) * g.input(image)})}; });
        check([&](TestGraph& g) {
          return Exprs{make(bilinear, {cast(g.input(image, DType::U8), DType::F32)})};
        });
        check([&](TestGraph& g) {
          return Exprs{make(Sort{.count = 1}, {make(bilinear, {g.input(image)})})};
        });
      }
    }
  }
  expect_checked({"jit.resize"});
}

TEST_F(FastKernels, ResizingWithFilters) {
  for (const Interpolation filter : schema::EnumValuesInterpolation()) {
    if (filter < Interpolation::Area) continue;
    for (const auto& [height, width] : {std::pair(4, 3), {25, 7}}) {
      const Resize op{
          .interpolation = filter,
          .sampling = filter == Interpolation::Area ? Sampling::Asymmetric : Sampling::Antialiased,
          .height = height,
          .width = width};
      const Shape image = {2, 9, 11, height == 4 ? 3 : 21};
      check([&](TestGraph& g) { return Exprs{with_epilogue(g, make(op, {g.input(image)}))}; });
    }
  }
  expect_checked({"jit.resize"});
}

TEST_F(FastKernels, Lookups) {
  for (const Int width : {16, 21, 130}) {
    check([&](TestGraph& g) {
      const auto rows_of = [&](Expr table, const Ints& indices) {
        return make(Gather{}, {table, reshape(g.ints(indices), {2, 3})});
      };
      const Expr first = rows_of(g.input({7, width}), {6, 0, 3, 3, 1, 5});
      const Expr second = rows_of(g.input({4, width}, DType::U8), {0, 1, 3, 2, 2, 0});
      return Exprs{first * g.input({2, 1, 1}) + cast(second, DType::F32) * g.weights({3, width})};
    });
  }
  expect_checked({"jit.lookup"});
}

TEST_F(FastKernels, Resampling) {
  for (const Int channels : {1, 3, 8, 21}) {
    for (const DType dtype : {DType::F32, DType::U8}) {
      for (const double scale : {0.3, 2.0}) {
        check([&](TestGraph& g) {
          const auto pair = [&](double value) {
            return constant(g.graph(), {DType::F32, {2}}, std::vector{value, value});
          };
          const Expr image = g.input({2, 17, 13, channels}, dtype);
          return Exprs{g.op("ScaleAndTranslate", {image, g.ints({7, 9}), pair(scale), pair(1)}) +
                       1};
        });
      }
    }
  }
  expect_checked({"jit.resize"});
}

TEST_F(FastKernels, Elementwise) {
  for (const Function function :
       {Neg, Abs, Square, Floor, Ceil, Round, Exp, Tanh, Relu, Relu6, Elu, Selu, Sigmoid, Softplus,
        Softsign, Swish, HardSwish, Gelu, GeluTanh}) {
    check([&](TestGraph& g) {
      return Exprs{apply(function, {g.input({4500}) * g.input({4500}) * g.input({4500})})};
    });
  }
  for (const Int channels : kChannels) {
    check([&](TestGraph& g) { return Exprs{apply(Tanh, {g.input({2, 3, 5, channels})})}; });
    check([&](TestGraph& g) {
      return Exprs{with_epilogue(g, g.weights({channels}) * g.input({2, 3, 5, channels}))};
    });
    check([&](TestGraph& g) {
      const Expr x = g.input({2, 3, 5, channels});
      const Expr y = g.input({2, 3, 5, 1});
      return Exprs{select(both(less(x, y), less_equal(y, g.weights({channels}))), maximum(x, y) / y,
                          minimum(x, y) - cast(equal(x, x), DType::F32))};
    });
  }
  expect_checked({"jit.elementwise", "onednn.elementwise"});
}

}  // namespace
}  // namespace tfc::test
