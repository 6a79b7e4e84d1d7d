// The kernels of matrix products, at sizes below, at and above their tiles.

#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

using enum Function;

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

}  // namespace
}  // namespace tfc::test
