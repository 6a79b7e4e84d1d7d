// The kernels that sweep along rows: norms, reductions, resizing, lookups and elementwise ops.

#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

using enum Function;

TEST_F(FastKernels, Rows) {
  for (const Int length : {1, 7, 8, 16, 17, 128, 129, 300}) {
    const Shape shape = {2, 3, 5, length};
    check([&](TestGraph& g) { return Exprs{make(Softmax{}, {g.input(shape) * g.weights({1})})}; });
    check([&](TestGraph& g) { return Exprs{make(Softmax{}, {g.input(shape)})}; });
    check([&](TestGraph& g) { return Exprs{make(Normalize{.epsilon = 0.01F}, {g.input(shape)})}; });
    const Normalize rms{.epsilon = 0.01F, .skips_mean = true};
    check([&](TestGraph& g) { return Exprs{make(rms, {g.input(shape)})}; });
    check([&](TestGraph& g) {
      return Exprs{with_epilogue(g, make(rms, {g.input(shape) + g.input(shape)}))};
    });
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
