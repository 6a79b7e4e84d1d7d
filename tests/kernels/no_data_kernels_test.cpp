// Each fast kernel takes a NaN or an infinity to the outputs that the portable kernel takes it to.

#include <limits>

#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

/// Only images have a batch of this size, since a filter's extents are odd.
constexpr Int kMarkedBatch = 2;

/// Random values, with a few NaNs and infinities of each sign in the images.
Array with_non_finite_cells(const Type& type, std::mt19937& generator) {
  constexpr float kInfinite = std::numeric_limits<float>::infinity();
  Array array = random_array(type, generator);
  if (type.rank() < 4 || type.shape[0] != kMarkedBatch) return array;
  const std::span values = array.data.as<float>().first(type.count());
  for (const float mark : {kInfinite, -kInfinite, std::numeric_limits<float>::quiet_NaN()})
    values[generator() % values.size()] = mark;
  values.back() = -kInfinite;
  return array;
}

using NoDataKernels = FastKernels;

TEST_F(NoDataKernels, ConvolutionsSpreadItOverTheirWindowsAlone) {
  struct Layer {
    Shape image;
    Shape window;
    Int channels;
  };
  for (const Layer& layer :
       {Layer{{kMarkedBatch, 11, 14, 19}, {3, 3}, 70}, Layer{{kMarkedBatch, 9, 13, 5}, {5, 3}, 16},
        Layer{{kMarkedBatch, 2, 37, 8}, {1, 9}, 9}, Layer{{kMarkedBatch, 21, 3, 16}, {7, 1}, 20},
        Layer{{kMarkedBatch, 5, 6, 9, 6}, {3, 3, 3}, 18}}) {
    check(
        [&](TestGraph& g) {
          const Expr sums = g.convolve(g.input(layer.image), layer.window, layer.channels);
          const Expr shifted = sums + g.weights({layer.channels}) + g.input(sums.shape());
          return Exprs{apply({.function = Function::LeakyRelu, .alpha = 0.5}, {shifted})};
        },
        with_non_finite_cells);
  }
  expect_checked({"jit.window", "jit.winograd4", "jit.winograd2"});
}

TEST_F(NoDataKernels, WinogradMendsItInPhasesToo) {
  const Build build = [](TestGraph& g) {
    return Exprs{g.convolve(g.input({kMarkedBatch, 7, 9, 130}), {3, 3}, 140)};
  };
  EXPECT_TRUE(check_on_many_threads(build, with_non_finite_cells).contains("jit.winograd4"));
}

}  // namespace
}  // namespace tfc::test
