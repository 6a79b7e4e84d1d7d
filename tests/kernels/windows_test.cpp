// The kernels of convolutions and pooling, at sizes below, at and above their tiles.

#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

using enum Function;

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

}  // namespace
}  // namespace tfc::test
