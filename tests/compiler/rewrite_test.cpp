// Each test builds a graph that merges, and then others in which one guard alone stops the merge.

#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "support/failure.hpp"
#include "tests/compiler/checked_graph.hpp"

namespace tfc::test {
namespace {

using enum Function;

Pad margins(const Ints& cells, PadMode mode = PadMode::Constant) {
  return {.mode = mode, .before = cells, .after = cells};
}

TEST(Rewrite, ReductionToItsProduct) {
  const auto pooled = [](const Shape& rows, Int axis, bool has_other_reader = false) {
    return CheckedGraph([=](TestGraph& g) {
      const Expr y = make(MatMul{}, {g.input({product(rows), 4}), g.weights({4, 256})});
      Shape shape = rows;
      shape.push_back(256);
      const Expr points = reshape(apply(Relu, {y + g.weights({256})}), Dims(shape));
      const Expr greatest = reduce(points, Reduction::Max, {axis});
      return has_other_reader ? Exprs{greatest, y} : Exprs{greatest};
    });
  };
  const Names fused = {"MatMul+Add+Relu+ReduceMax"};
  EXPECT_EQ(pooled({1, 4000}, 1).steps(), fused);
  EXPECT_EQ(pooled({2, 2000}, 1).steps(), fused);
  const auto product_of = [](CheckedGraph variant) { return variant.results_of("MatMul").at(0); };
  EXPECT_EQ(product_of(pooled({2, 2000}, 1)), (Shape{2, 2000, 256}));
  EXPECT_EQ(product_of(pooled({2, 2000}, 1, true)), (Shape{4000, 256}));
  EXPECT_EQ(product_of(pooled({2, 2000}, 2)), (Shape{4000, 256}));
  EXPECT_EQ(product_of(pooled({2, 20}, 1)), (Shape{40, 256}));
}

TEST(Rewrite, ColumnIsLaidFlat) {
  const auto windows = [](const Shape& shape, const Shape& window, const char* op) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr y = apply(Relu, {g.convolve(g.input(shape), window, 12, 2)});
             const Ints size = {1, window[0], window[1], 1};
             return Exprs{
                 g.op("MaxPool", {y}, {{"ksize", size}, {"strides", size}, {"padding", "SAME"}})};
           })
        .results_of(op)
        .at(0);
  };
  EXPECT_EQ(windows({2, 18, 1, 4}, {3, 1}, "Convolution"), (Shape{2, 1, 9, 12}));
  EXPECT_EQ(windows({2, 18, 1, 4}, {3, 1}, "MaxPool"), (Shape{2, 1, 3, 12}));
  EXPECT_EQ(windows({2, 18, 1, 4}, {3, 3}, "Convolution"), (Shape{2, 9, 1, 12}));
  EXPECT_EQ(windows({2, 18, 1, 4}, {41, 1}, "Convolution"), (Shape{2, 9, 1, 12}));
  EXPECT_EQ(windows({2, 18, 2, 4}, {3, 1}, "Convolution"), (Shape{2, 9, 1, 12}));
}

TEST(Rewrite, FilterOfTheWholeImageIsAMatrix) {
  const auto is_matrix = [](const Shape& shape, const char* padding) {
    return CheckedGraph([&](TestGraph& g) {
             return Exprs{g.op("Conv2D", {g.input(shape), g.weights({3, 2, 4, 12})},
                               {{"strides", Ints{1, 1, 1, 1}}, {"padding", padding}})};
           })
        .has("MatMul");
  };
  EXPECT_TRUE(is_matrix({2, 3, 2, 4}, "VALID"));
  EXPECT_FALSE(is_matrix({2, 3, 2, 4}, "SAME"));
  EXPECT_FALSE(is_matrix({2, 3, 3, 4}, "VALID"));
  // With two groups.
  EXPECT_FALSE(is_matrix({2, 3, 2, 8}, "VALID"));
}

TEST(Rewrite, IntegerOffsetsBecomeOne) {
  const auto steps = [](DType dtype) {
    return CheckedGraph([&](TestGraph& g) {
             return Exprs{g.input({4, 3}, dtype) - cast(g.ints({5, -6, 7}), dtype) + 9};
           })
        .steps();
  };
  EXPECT_EQ(steps(DType::I32), Names{"Add"});
  EXPECT_EQ(steps(DType::F32), Names{"Sub+Add"});
}

TEST(Rewrite, BytesAreFoundBehindViewsSlicesAndBorders) {
  const auto steps = [](double fill) {
    return join(CheckedGraph([&](TestGraph& g) {
                  const Expr centred = cast(g.input({6, 9}, DType::U8), DType::I32) - 100;
                  const Expr part = slice_along(transpose(centred, {1, 0}), 0, 1, 4, 2);
                  const Expr rows = pad(part, margins({0, 1}), scalar_like(part, fill));
                  const Expr weights = cast(g.weights({8, 16}, 100), DType::I32);
                  return Exprs{make(MatMul{}, {rows, weights})};
                }).steps());
  };
  // Only a product of bytes or of words has its excess taken off, or a Cast before it.
  EXPECT_TRUE(steps(0).contains("MatMul+") || steps(0).contains("+MatMul")) << steps(0);
  EXPECT_TRUE(steps(1).ends_with(", MatMul")) << steps(1);
}

TEST(Rewrite, PadIntoConvolution) {
  const auto keeps_pad = [](const Pad& op, double fill = 0) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr x = image(g);
             return Exprs{g.convolve(pad(x, op, scalar_like(x, fill)), {3, 3}, 5)};
           })
        .has("Pad");
  };
  EXPECT_FALSE(keeps_pad(margins({0, 1, 5, 0})));
  EXPECT_TRUE(keeps_pad(margins({0, 1, 5, 0}), 0.5));
  EXPECT_TRUE(keeps_pad(margins({0, 1, 5, 0}, PadMode::Reflect)));
  EXPECT_TRUE(keeps_pad(margins({1, 1, 5, 0})));
  EXPECT_TRUE(keeps_pad(margins({0, 1, 5, 1})));
  EXPECT_TRUE(keeps_pad({.before = {0, 1, 5, 0}, .after = {0, 1, 5, 0}, .interior = {0, 1, 0, 0}}));
}

TEST(Rewrite, PadStaysForAnotherReaderOrOnTheFilter) {
  EXPECT_EQ(CheckedGraph([](TestGraph& g) {
              const Expr padded = pad(image(g), margins({0, 1, 1, 0}));
              return Exprs{g.convolve(padded, {3, 3}, 5), padded};
            }).steps(),
            (Names{"Pad", "Convolution"}));
  EXPECT_TRUE(CheckedGraph([](TestGraph& g) {
                const Expr filter = pad(g.input({1, 1, 4, 1, 5}), margins({0, 1, 0, 0, 0}));
                return Exprs{make(Convolution{.window = {{.input = 6}, {.input = 6, .size = 3}}},
                                  {image(g), filter})};
              }).has("Pad"));
}

TEST(Rewrite, PadIntoMaxPool) {
  const auto keeps_pad = [](Function before, const char* pool, Int cells) {
    return CheckedGraph([&](TestGraph& g) {
             return Exprs{g.pool(pool, pad(apply(before, {image(g)}), margins({0, cells, 1, 0})), 3,
                                 2, "VALID")};
           })
        .has("Pad");
  };
  EXPECT_FALSE(keeps_pad(Relu, "MaxPool", 2));
  EXPECT_TRUE(keeps_pad(Neg, "MaxPool", 2));
  EXPECT_TRUE(keeps_pad(Relu, "AvgPool", 2));
  EXPECT_TRUE(keeps_pad(Relu, "MaxPool", 3));
}

TEST(Rewrite, ScaleIntoWeights) {
  const auto keeps_scale = [](const Build& build) { return CheckedGraph(build).has("Mul"); };
  EXPECT_FALSE(keeps_scale([](TestGraph& g) { return Exprs{convolved(g) * g.weights({6})}; }));
  EXPECT_TRUE(keeps_scale([](TestGraph& g) { return Exprs{convolved(g) * g.weights({6, 1})}; }));
  EXPECT_TRUE(keeps_scale([](TestGraph& g) { return Exprs{convolved(g) * g.input({6})}; }));
  EXPECT_TRUE(keeps_scale([](TestGraph& g) { return Exprs{convolved(g) * HUGE_VAL}; }));
  EXPECT_TRUE(keeps_scale(
      [](TestGraph& g) { return Exprs{g.convolve(image(g), {3, 3}, 1) * g.weights({6})}; }));
  EXPECT_TRUE(keeps_scale([](TestGraph& g) {
    return Exprs{make(MatMul{}, {g.input({2, 3}), g.input({3, 6})}) * g.weights({6})};
  }));
  for (const bool is_before_bias : {false, true}) {
    EXPECT_TRUE(keeps_scale([&](TestGraph& g) {
      const Expr product = convolved(g);
      const Expr biased = product + g.weights({6});
      return Exprs{biased * g.weights({6}), is_before_bias ? product : biased};
    }));
  }
}

/// A vector of 6 ones, but for its last element.
Expr ones_but(TestGraph& g, double last) {
  return constant(g.graph(), {DType::F32, {6}}, std::vector<double>{1, 1, 1, 1, 1, last});
}

/// Products whose last channel has weights of the given size, with data of about its reciprocal.
Exprs products_of_size(TestGraph& g, double size) {
  const auto data = [&](const Shape& shape) { return g.input(shape) * (1 / size); };
  const Window window = {{.input = 2}, {.input = 2}};
  const Expr last = ones_but(g, size);
  const Expr transposed = transpose(reshape(last, {2, 3, 1}), {1, 0, 2});
  return {make(MatMul{}, {data({3, 4}), g.weights({4, 6}) * last}),
          make(Convolution{.window = window},
               {data({1, 2, 2, 4}), g.weights({1, 1, 2, 2, 3}) * reshape(last, {2, 3})}),
          make(Convolution{.window = window},
               {data({1, 2, 2, 6}), g.weights({1, 1, 1, 6, 1}) * reshape(last, {6, 1})}),
          make(ConvolutionInputGradient{.window = window},
               {data({1, 2, 2, 4}), g.weights({1, 1, 3, 2, 2}) * transposed})};
}

TEST(Rewrite, AScaleDoesNotOverflowOrFlushTheWeights) {
  for (const double size : {1e25, 1e-25}) {
    for (const bool divides : {false, true}) {
      CheckedGraph([&](TestGraph& g) {
        Exprs results = products_of_size(g, size);
        for (Expr& y : results) {
          y = divides ? y / ones_but(g, 1 / size) : y * ones_but(g, size);
          y = slice_along(y, y.rank() - 1, 5, 1) / size;
        }
        return results;
      });
    }
  }
}

TEST(Rewrite, AScaleFoldsWhereOnlyOtherChannelsHaveExtremeWeights) {
  EXPECT_FALSE(CheckedGraph([](TestGraph& g) {
                 Exprs results = products_of_size(g, 1e-25);
                 for (Expr& y : results) y = y / (ones_but(g, 1e-20) * 1e20);
                 return results;
               }).has("Div"));
}

TEST(Rewrite, AScaleOrAShiftDoesNotOverflowTheBias) {
  // The product is the opposite of the bias.
  const auto cancelled = [](TestGraph& g, double bias) {
    const Expr ones = cast(less(-1, apply(Abs, {g.input({2, 1})})), DType::F32);
    return make(MatMul{}, {ones * -bias, reshape(ones_but(g, 1), {1, 6})}) + bias;
  };
  const CheckedGraph scaled([&](TestGraph& g) { return Exprs{cancelled(g, 1e30) * 1e10}; });
  const CheckedGraph shifted([&](TestGraph& g) { return Exprs{cancelled(g, 3e38) + 3e38}; });
}

TEST(Rewrite, GatheredScalarsDoNotOverflowOrFlush) {
  const CheckedGraph small([](TestGraph& g) {
    const Expr x = apply(Sinh, {g.input({8})}) * g.weights({8}, 1e30);
    return Exprs{minimum(maximum(x * 1e-25 * 1e-25, x), 0) * 1e20};
  });
  const CheckedGraph large([](TestGraph& g) {
    const Expr x = image(g);
    const Expr centred = x - reduce(x, Reduction::Mean, {3});
    const Expr variance = reduce(centred * centred, Reduction::Mean, {3});
    return Exprs{centred * apply(Rsqrt, {variance + 0.25}) * g.weights({4}, 1e-30) * 1e25 * 1e25};
  });
}

TEST(Rewrite, BatchNormInAnySpelling) {
  const Names merged = {"Convolution+Add"};
  EXPECT_EQ(
      CheckedGraph([](TestGraph& g) {
        return Exprs{1 - (convolved(g) - g.weights({6})) / (g.weights({6}) + 1) * g.weights({6})};
      }).steps(),
      merged);
  EXPECT_EQ(CheckedGraph([](TestGraph& g) {
              const Window window = {{.input = 6, .size = 2, .stride = 2},
                                     {.input = 6, .size = 2, .stride = 2}};
              return Exprs{make(ConvolutionInputGradient{.window = window},
                                {g.input({1, 3, 3, 4}), g.weights({2, 2, 3, 2, 2})}) *
                           g.weights({6})};
            }).steps(),
            Names{"ConvolutionInputGradient"});
  EXPECT_TRUE(CheckedGraph([](TestGraph& g) {
                return Exprs{g.weights({6}) / (convolved(g) + 20)};
              }).has("Div"));
  EXPECT_TRUE(CheckedGraph([](TestGraph& g) { return Exprs{convolved(g) / 0}; }).has("Div"));
}

TEST(Rewrite, Activations) {
  const auto becomes = [](std::string_view function, Expr (*formula)(Expr)) {
    return CheckedGraph([&](TestGraph& g) { return Exprs{formula(image(g))}; }).has(function);
  };
  EXPECT_TRUE(becomes("Swish", [](Expr x) { return apply(Sigmoid, {x * 1}) * x; }));
  EXPECT_FALSE(becomes("Swish", [](Expr x) { return apply(Sigmoid, {x * 1.7}) * x; }));
  EXPECT_TRUE(becomes("HardSwish", [](Expr x) { return x * (minimum(maximum(3 + x, 0), 6) / 6); }));
  EXPECT_FALSE(becomes("HardSwish", [](Expr x) { return x * apply(Relu6, {x + 3}) * 0.1667; }));
  EXPECT_FALSE(becomes("HardSwish", [](Expr x) { return x * apply(Relu6, {x + 2}) / 6; }));
  EXPECT_TRUE(becomes(
      "Gelu", [](Expr x) { return x * (0.5 * (1 + apply(Erf, {x / std::numbers::sqrt2}))); }));
  EXPECT_TRUE(becomes(
      "Gelu", [](Expr x) { return 0.5 * x * apply(Erfc, {-x * (1 / std::numbers::sqrt2)}); }));
  EXPECT_FALSE(becomes("Gelu", [](Expr x) { return x * (0.5 * (1 + apply(Erf, {x / 1.41}))); }));
  EXPECT_TRUE(becomes("GeluTanh", [](Expr x) {
    return 0.5 * x * (1 + apply(Tanh, {x * 0.7978845608 * (1 + 0.044715 * x * x)}));
  }));
  EXPECT_FALSE(becomes("GeluTanh", [](Expr x) {
    return 0.5 * x * (1 + apply(Tanh, {x * 0.7978845608 * (1 + 0.045 * x * x)}));
  }));
  EXPECT_TRUE(becomes("LeakyRelu", [](Expr x) { return maximum(x * 0.1, x); }));
  EXPECT_FALSE(becomes("LeakyRelu", [](Expr x) { return maximum(x * 1.5, x); }));
}

TEST(Rewrite, MishHasOneExponential) {
  const auto mish = [](Expr x) { return x * apply(Tanh, {apply(Softplus, {x})}); };
  for (const double size : {1, 100}) {
    EXPECT_EQ(CheckedGraph([&](TestGraph& g) { return Exprs{mish(convolved(g) * size)}; }).steps(),
              Names{"Convolution+Minimum+Exp+Add+Mul+Add+Div+Mul"});
  }
  const CheckedGraph shared([](TestGraph& g) {
    const Expr softplus = apply(Softplus, {image(g)});
    return Exprs{apply(Tanh, {softplus}), softplus};
  });
  EXPECT_EQ(shared.steps(), (Names{"Softplus", "Tanh"}));
}

TEST(Rewrite, DepthToSpaceIsStoredByItsConvolution) {
  const auto steps_of = [](Int block, Int channels, bool is_read_twice) {
    return CheckedGraph([&](TestGraph& g) {
             const Int all = block * block * channels;
             const Expr y = g.convolve(image(g), {3, 3}, all) + g.weights({all});
             const Expr layer = y * apply(Tanh, {y});
             Exprs results = {
                 apply(Relu, {g.op("DepthToSpace", {layer}, {{"block_size", block}})})};
             if (is_read_twice) results.push_back(y);
             return results;
           })
        .steps();
  };
  const std::string layer = "Convolution+Add+Tanh+Mul+Relu";
  EXPECT_EQ(steps_of(2, 16, false), Names(2, layer));
  EXPECT_EQ(steps_of(3, 11, false), Names(3, layer));
  EXPECT_EQ(steps_of(2, 3, false), (Names{layer, "Copy"}));
  EXPECT_EQ(std::ranges::count(steps_of(2, 16, true), "Convolution+Add"), 1);
}

TEST(Rewrite, LayerNorm) {
  const auto is_recognised = [](Int mean_axis, Int variance_axis) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr x = image(g);
             const Expr centred = x - reduce(x, Reduction::Mean, {mean_axis});
             return Exprs{
                 centred /
                 apply(Sqrt, {reduce(centred * centred, Reduction::Mean, {variance_axis}) + 0.25})};
           })
        .has("Normalize");
  };
  EXPECT_TRUE(is_recognised(3, 3));
  EXPECT_FALSE(is_recognised(2, 3));
  EXPECT_FALSE(is_recognised(3, 2));
}

TEST(Rewrite, StrideIsHoisted) {
  const auto first_height = [](Int window, Int other_stride, bool exposes_middle) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr first = convolved(g);
             const Expr x = apply(Relu, {first + g.input(first.shape())});
             Exprs outputs = {g.convolve(x, {window, window}, 3, 2),
                              g.convolve(x, {1, 1}, 2, other_stride)};
             if (exposes_middle) outputs.push_back(first);
             return outputs;
           })
        .results_of("Convolution")[0][1];
  };
  EXPECT_EQ(first_height(1, 2, false), 3);
  EXPECT_EQ(first_height(2, 2, false), 6);
  EXPECT_EQ(first_height(1, 3, false), 6);
  EXPECT_EQ(first_height(1, 2, true), 6);
}

TEST(Rewrite, PoolingCommutes) {
  const auto convolved_height = [](const char* pool, Int window, bool is_exposed) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr y = g.convolve(image(g), {window, window}, 3) + g.weights({3});
             return is_exposed ? Exprs{g.pool(pool, y, 3, 2), y} : Exprs{g.pool(pool, y, 3, 2)};
           })
        .results_of("Convolution")[0][1];
  };
  EXPECT_EQ(convolved_height("AvgPool", 1, false), 3);
  EXPECT_EQ(convolved_height("MaxPool", 1, false), 6);
  EXPECT_EQ(convolved_height("AvgPool", 2, false), 6);
  EXPECT_EQ(convolved_height("AvgPool", 1, true), 6);
  const auto pooled_channels = [](Int channels) {
    return CheckedGraph([&](TestGraph& g) {
             return Exprs{g.convolve(g.pool("AvgPool", image(g), 3, 1), {1, 1}, channels)};
           })
        .results_of("AveragePool")[0][3];
  };
  EXPECT_EQ(pooled_channels(2), 2);
  EXPECT_EQ(pooled_channels(9), 4);
}

TEST(Rewrite, InputNormalizationGetsLongRows) {
  const auto constant_bytes = [](Int channels, bool follows_pool) {
    TestGraph g;
    const Expr x = g.input({1, 2, 64, channels});
    g.add_outputs({(follows_pool ? g.pool("MaxPool", x, 2, 1) : x) - g.weights({channels})});
    EXPECT_LT(g.error_of(g.compiled(host_options())), 1e-6);
    return g.compiled(host_options()).weights.size();
  };
  EXPECT_EQ(constant_bytes(3, false), 64 * 3 * 4);
  EXPECT_EQ(constant_bytes(16, false), kAlignment);
  EXPECT_EQ(constant_bytes(3, true), kAlignment);
}

TEST(Rewrite, FlattenPermutesWeights) {
  const auto keeps_transpose = [](const Ints& order, bool is_constant) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr flat = reshape(transpose(g.input({3, 3, 4, 2}), order), {3, 24});
             return Exprs{
                 make(MatMul{}, {flat, is_constant ? g.weights({24, 5}) : g.input({24, 5})})};
           })
        .has("Transpose");
  };
  EXPECT_FALSE(keeps_transpose({0, 3, 1, 2}, true));
  EXPECT_TRUE(keeps_transpose({1, 3, 0, 2}, true));
  EXPECT_TRUE(keeps_transpose({0, 3, 1, 2}, false));
}

TEST(Rewrite, ViewsStopSinkingWhenTheirOperandHasBeenSimplified) {
  EXPECT_FALSE(CheckedGraph([](TestGraph& g) {
                 const Expr x = g.input({3, 3}) * 1;
                 return Exprs{x + transpose(x, {1, 0})};
               }).has("Mul"));
}

TEST(Rewrite, ProjectionsMerge) {
  const auto products = [](bool shares_input, bool is_activated) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr x = g.input({5, 8});
             const Expr queries = make(MatMul{}, {x, g.weights({8, 4})}) + g.weights({4});
             const Expr keys =
                 make(MatMul{}, {shares_input ? x : g.input({5, 8}), g.weights({8, 4})});
             return Exprs{make(MatMul{}, {is_activated ? apply(Relu, {queries}) : queries,
                                          transpose(keys, {1, 0})})};
           })
        .results_of("MatMul")
        .size();
  };
  EXPECT_EQ(products(true, false), 2U);
  EXPECT_EQ(products(false, false), 3U);
  EXPECT_EQ(products(true, true), 3U);
}

TEST(Rewrite, AForwardPoolMakesItsGradientsWorkspace) {
  const auto pools = [](Int gradient_stride) {
    return CheckedGraph([&](TestGraph& g) {
             const Expr x = image(g);
             const Expr other = g.input(g.pool("MaxPool", x, 2, gradient_stride).shape());
             const Attributes window = {{"ksize", Ints{1, 2, 2, 1}},
                                        {"strides", Ints{1, gradient_stride, gradient_stride, 1}},
                                        {"padding", "SAME"}};
             return Exprs{g.pool("MaxPool", x, 2, 2),
                          g.op("MaxPoolGrad", {x, other, other}, window)};
           })
        .results_of("MaxPool")
        .size();
  };
  EXPECT_EQ(pools(2), 1U);
  EXPECT_EQ(pools(3), 2U);
}

}  // namespace
}  // namespace tfc::test
