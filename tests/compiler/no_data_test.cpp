// NaN, infinities, huge marks for missing data and zeros reach the outputs that plain sums take
// them to, and no others.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "compiler/ir/verifier.hpp"
#include "tests/compiler/random_graph.hpp"
#include "tests/support/test_graph.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

constexpr float kNanMark = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfiniteMark = std::numeric_limits<float>::infinity();
constexpr float kLowestMark = std::numeric_limits<float>::lowest();
constexpr std::array kAllMarks = {kNanMark, kInfiniteMark, -kInfiniteMark, kLowestMark, 1e20F};

std::span<float> floats_in(const Array& array) {
  return array.data.as<float>().first(array.type.count());
}

/// Random values, with `mark` in the first element and in one near the middle.
Array marked_image(const Shape& shape, float mark) {
  std::mt19937 generator(shape.size());
  Array image = random_array({DType::F32, shape}, generator);
  const std::span values = floats_in(image);
  values[0] = values[values.size() * 3 / 5 + 1] = mark;
  return image;
}

/// Random values in every eleventh pixel of the first half, and zeros elsewhere.
Array sparse_image(const Shape& shape) {
  Array image = marked_image(shape, 1);
  for (const auto& [index, value] : std::views::enumerate(floats_in(image))) {
    if (index / shape.back() % 11 != 0 || 2 * index > image.type.count()) value = 0;
  }
  return image;
}

/// Random values, with `mark` in the first channel of the last two thirds, and zeros beside it.
Array image_with_region(const Shape& shape, float mark) {
  Array image = marked_image(shape, 1);
  for (const auto& [index, value] : std::views::enumerate(floats_in(image))) {
    if (3 * index >= image.type.count()) value = index % shape.back() == 0 ? mark : 0;
  }
  return image;
}

std::vector<double> first_output_for(Runner& runner, const Array& image) {
  Array copy(image.type);
  std::ranges::copy(image.bytes(), copy.data.data());
  runner.set_input(0, std::move(copy));
  runner.executor().poison();
  runner.executor().run();
  return runner.outputs()[0].doubles();
}

Runner unoptimized_runner(const TestGraph& g) {
  CompileOptions options = host_options();
  options.optimizes = false;
  return Runner(g.compiled(options));
}

/// Zeros, infinities and NaN must be exact. Only a huge result may be off by a share of `mark`.
Int count_wrong(const std::vector<double>& actual, const std::vector<double>& expected, float mark,
                double tolerance) {
  return std::ranges::count_if(std::views::zip(actual, expected), [&](const auto& pair) {
    const auto [got, wanted] = pair;
    if (std::isnan(wanted)) return !std::isnan(got);
    if (wanted == 0 || std::isinf(wanted)) return got != wanted;
    const double size = std::abs(wanted) > 1e6 ? std::abs(mark) : std::max(1.0, std::abs(wanted));
    return !(std::abs(got - wanted) <= tolerance * size);
  });
}

/// Compares the plan of `g` with the unoptimized one, on marked images and a sparse one.
void expect_plain_sums(const TestGraph& g, CompiledPlan plan, const Shape& shape,
                       double tolerance = 1e-4) {
  Runner optimized(std::move(plan));
  Runner plain = unoptimized_runner(g);
  const auto compare = [&](const Array& image, float mark) {
    EXPECT_EQ(count_wrong(first_output_for(optimized, image), first_output_for(plain, image), mark,
                          tolerance),
              0)
        << "with " << mark << " in " << to_string(shape);
  };
  for (const float mark : kAllMarks) compare(marked_image(shape, mark), mark);
  compare(image_with_region(shape, 1e20F), 1e20F);
  compare(sparse_image(shape), 0);
}

bool has_kernel(const CompiledPlan& compiled, std::string_view name) {
  return std::ranges::any_of(compiled.plan.entries[0]->steps,
                             [&](const auto& step) { return step->kernel.starts_with(name); });
}

/// The portable kernel runs what the one with this name does not.
CompileOptions options_with_only(std::string_view name) {
  CompileOptions options = host_options();
  std::erase_if(options.kernels, [&](const Kernel* kernel) { return kernel->name != name; });
  return options;
}

bool has_masked_filter(const CompiledPlan& compiled) {
  return std::ranges::any_of(compiled.plan.entries[0]->steps, [](const auto& step) {
    return std::ranges::any_of(step->ops, [](const auto& operation) {
      return operation->op.type == OpKind::Convolution && operation->inputs.size() == 3;
    });
  });
}

/// A transposed convolution that doubles the height and the width.
Expr doubled(TestGraph& g, Expr x, Int size, Int channels) {
  const auto axis = [&](Int dim) {
    return SymbolicWindowAxis{.input = 2 * x.shape()[dim],
                              .size = size,
                              .stride = 2,
                              .pad_before = (size - 2) / 2,
                              .pad_after = (size - 1) / 2};
  };
  return make(ConvolutionInputGradient{.window = {axis(1), axis(2)}},
              {x, g.weights({size, size, channels, 1, x.shape()[3]}, 0.1)});
}

TEST(NoData, StaysWithinItsWindowsInWinogradsTiles) {
  for (const auto& [shape, window] : {std::pair<Shape, Shape>{{2, 13, 22, 40}, {3, 3}},
                                      {{1, 12, 12, 32}, {5, 5}},
                                      {{1, 1, 150, 64}, {1, 7}},
                                      {{1, 4, 8, 8, 32}, {3, 3, 3}}}) {
    TestGraph g;
    g.add_outputs({g.convolve(g.input(shape), window, 48)});
    for (const Isa isa : host_isas()) {
      CompiledPlan plan = g.compiled(options_for(isa, 2));
      ASSERT_TRUE(has_kernel(plan, "jit.winograd")) << to_string(window);
      expect_plain_sums(g, std::move(plan), shape);
    }
  }
}

TEST(NoData, IsNotHiddenByAnEpilogue) {
  const Shape shape = {1, 14, 14, 32};
  TestGraph g;
  const Expr x = g.input(shape);
  g.add_outputs({cast(apply(Function::IsNan, {g.convolve(x, {3, 3}, 32)}), DType::F32)});
  CompiledPlan plan = g.compiled(options_with_only("jit.winograd4"));
  ASSERT_TRUE(has_kernel(plan, "jit.winograd"));
  Runner runner(std::move(plan));
  // One NaN lies in a corner, and the other within the image.
  EXPECT_EQ(std::ranges::count(first_output_for(runner, marked_image(shape, kNanMark)), 1),
            (4 + 9) * 32);
}

TEST(NoData, MeetsAWeightOfZeroAsZero) {
  const Shape shape = {1, 14, 14, 32};
  TestGraph g;
  std::vector<double> weights = g.weights({3, 3, 32, 1, 32}, 0.1).doubles();
  for (std::size_t i = 0; i < weights.size(); i += 7) weights[i] = 0;
  const WindowAxis axis{.input = 14, .size = 3, .pad_before = 1, .pad_after = 1};
  const Expr filter = constant(g.graph(), {DType::F32, {3, 3, 32, 1, 32}}, weights);
  g.add_outputs({make(Convolution{.window = Window{axis, axis}}, {g.input(shape), filter}) +
                 g.weights({32})});
  CompiledPlan plan = g.compiled(options_with_only("jit.winograd4"));
  ASSERT_TRUE(has_kernel(plan, "jit.winograd"));
  expect_plain_sums(g, std::move(plan), shape);
}

TEST(NoData, LeavesWindowsThatLieInThePaddingZero) {
  const Shape shape = {1, 13, 13, 32};
  TestGraph g;
  const WindowAxis axis{.input = 13, .size = 3, .pad_before = 5, .pad_after = 4};
  g.add_outputs({make(Convolution{.window = Window{axis, axis}},
                      {g.input(shape), g.weights({3, 3, 32, 1, 64}, 0.1)})});
  CompiledPlan plan = g.compiled(options_with_only("jit.winograd4"));
  ASSERT_TRUE(has_kernel(plan, "jit.winograd"));
  expect_plain_sums(g, std::move(plan), shape);
}

TEST(NoData, StaysWithinItsWindowsInNarrowLayers) {
  using Layer = std::function<Expr(TestGraph&, Expr)>;
  const std::vector<std::pair<Shape, Layer>> layers = {
      {{2, 30, 45, 3}, [](TestGraph& g, Expr x) { return g.convolve(x, {3, 3}, 1); }},
      {{1, 40, 64, 1}, [](TestGraph& g, Expr x) { return g.convolve(x, {5, 7}, 2); }},
      {{1, 20, 90, 9}, [](TestGraph& g, Expr x) { return g.convolve(x, {3, 9}, 1, 2); }},
      {{1, 16, 32, 16}, [](TestGraph& g, Expr x) { return doubled(g, x, 3, 1); }},
      {{1, 9, 11, 6},
       [](TestGraph& g, Expr x) { return doubled(g, x, 6, 2) + doubled(g, x, 4, 2); }},
      {{1, 12, 12, 7}, [](TestGraph& g, Expr x) { return doubled(g, x, 5, 8); }}};
  for (const auto& [shape, layer] : layers) {
    TestGraph g;
    g.add_outputs({layer(g, g.input(shape))});
    for (const Isa isa : host_isas()) {
      CompiledPlan plan = g.compiled(options_for(isa, 2));
      ASSERT_TRUE(has_masked_filter(plan) && has_kernel(plan, "jit.window")) << to_string(shape);
      expect_plain_sums(g, std::move(plan), shape);
    }
  }
}

TEST(NoData, StaysWithinItsWindowsInANarrowLayerOnEachKernel) {
  const Shape shape = {1, 16, 16, 64};
  TestGraph g;
  g.add_outputs({doubled(g, g.input(shape), 4, 8) + g.weights({8})});
  for (const std::string_view name : {"jit.winograd4", "jit.winograd2", "jit.window", "portable"}) {
    CompiledPlan plan = g.compiled(options_with_only(name));
    ASSERT_TRUE(has_masked_filter(plan) && has_kernel(plan, name))
        << name << ": " << testing::PrintToString(step_names(plan));
    expect_plain_sums(g, std::move(plan), shape);
  }
}

TEST(NoData, StaysWithinItsWindowsInANarrowLayerOfBfloat16) {
  for (const Int channels : {11, 32}) {
    const Shape shape = {1, 20, 64, channels};
    TestGraph g;
    g.add_outputs({g.convolve(g.input(shape), {3, 5}, 1)});
    CompileOptions options = options_for(all_host_isas().back(), 1, OnednnPolicy::kNever);
    options.precision = Precision::kBfloat16;
    Runner reduced(g.compiled(options));
    Runner plain = unoptimized_runner(g);
    for (const float mark : {kNanMark, kInfiniteMark}) {
      const Array image = marked_image(shape, mark);
      EXPECT_EQ(
          count_wrong(first_output_for(reduced, image), first_output_for(plain, image), mark, 0.03),
          0);
    }
  }
}

TEST(NoData, StaysWithinItsWindowsAtEachSizeOfARange) {
  TestGraph g;
  const Dim side = g.range(8, 40);
  const Expr wide = g.convolve(g.input({1, side, side, 32}), {3, 3}, 32);
  g.add_outputs({g.convolve(wide, {3, 3}, 1)});
  CompiledPlan plan = g.compiled(host_options());
  ASSERT_TRUE(has_kernel(plan, "jit.winograd") && has_masked_filter(plan));
  Runner optimized(std::move(plan));
  Runner plain = unoptimized_runner(g);
  for (const Int extent : {9, 23}) {
    const Shape shape = {1, extent, extent, 32};
    for (const Array& image : {marked_image(shape, kNanMark), sparse_image(shape)}) {
      EXPECT_EQ(
          count_wrong(first_output_for(optimized, image), first_output_for(plain, image), 0, 1e-4),
          0);
    }
  }
}

TEST(NoData, AMaximumOfNothingElseIsWhatTensorFlowStartsFrom) {
  for (const auto& [shape, wanted] :
       {std::pair<Shape, float>{{1, 2, 2, 20}, kLowestMark}, {{1, 2, 2, 2, 20}, -kInfiniteMark}}) {
    TestGraph g;
    g.add_outputs({g.pool(shape.size() == 4 ? "MaxPool" : "MaxPool3D", g.input(shape), 2, 2)});
    Runner optimized(g.compiled(host_options()));
    Runner plain = unoptimized_runner(g);
    for (const float mark : {kNanMark, -kInfiniteMark}) {
      const Array image({DType::F32, shape});
      std::ranges::fill(floats_in(image), mark);
      EXPECT_EQ(first_output_for(optimized, image), std::vector<double>(20, wanted));
      EXPECT_EQ(first_output_for(plain, image), std::vector<double>(20, wanted));
    }
  }
}

TEST(NoData, AProjectiveTransformWeighsBothNeighbours) {
  TestGraph g;
  const std::vector<double> half_a_pixel_left = {1, 0, 0.5, 0, 1, 0, 0, 0};
  const Expr x = g.input({1, 3, 3, 1});
  g.add_outputs({g.op("ImageProjectiveTransformV3",
                      {x, constant(g.graph(), {DType::F32, {1, 8}}, half_a_pixel_left),
                       g.ints({2, 2}), scalar_like(x, 0)},
                      {{"interpolation", "BILINEAR"}})});
  const Array image({DType::F32, {1, 3, 3, 1}});
  std::ranges::fill(floats_in(image), 1);
  floats_in(image)[3] = kInfiniteMark;
  Runner runner(g.compiled(host_options()));
  EXPECT_EQ(count_wrong(first_output_for(runner, image), {kNanMark, 1, kInfiniteMark, 1}, 0, 0), 0);
}

/// Runs on random inputs, with `mark` in one element of the first.
const std::vector<Array>& outputs_with_mark(Runner& runner, float mark, unsigned place) {
  runner.read_inputs({});
  const std::span values = floats_in(runner.inputs()[0]);
  values[place % values.size()] = mark;
  runner.executor().poison();
  runner.executor().run();
  return runner.outputs();
}

TEST(NoData, ReachesTheSameOutputsOfRandomGraphsWhenTheyAreOptimized) {
  constexpr unsigned kGraphs = 120;
  for (unsigned seed = 0; seed < kGraphs; ++seed) {
    TestGraph g(seed);
    build_random_graph(g);
    CompileOptions options =
        options_for(host_isas()[seed % host_isas().size()], 1 + seed % 2, OnednnPolicy::kNever);
    options.layout = seed % 5 == 0 ? LayoutPolicy::kBlocked : LayoutPolicy::kAuto;
    Runner optimized(g.compiled(options));
    Runner plain = unoptimized_runner(g);
    const float mark = kAllMarks[seed % 3];
    const unsigned place = g.generator()();
    for (const auto& [got, wanted] : std::views::zip(outputs_with_mark(optimized, mark, place),
                                                     outputs_with_mark(plain, mark, place))) {
      EXPECT_LT(relative_error(got, wanted, 1), 1e-4) << "seed " << seed << ", " << mark << "\n"
                                                      << to_string(g.graph());
    }
  }
}

}  // namespace
}  // namespace tfc::test
