// The kernels on bytes, words and bfloat16. Where the CPU lacks a dot product, its spelling in
// other instructions runs.

#include <bit>

#include "kernels/portable/conversion.hpp"
#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

using DType::BF16, DType::F32, DType::I16, DType::I8, DType::U8;

struct Operands {
  DType x;
  DType weights;
  Sums sums = Sums::Wide;
};

constexpr Operands kUnsignedBytes{U8, I8};
constexpr Operands kSmallPairs{U8, I8, Sums::SmallPairs};

/// The bytes that this CPU multiplies fastest.
Operands fast_bytes() { return host_isa().wants_signed_bytes() ? Operands{I8, I8} : kSmallPairs; }

std::array<Operands, 5> forms() {
  return {kUnsignedBytes, fast_bytes(), Operands{I16, I8}, Operands{I16, I16},
          Operands{BF16, BF16}};
}

enum class Codes : std::uint8_t { kAny, kLargest, kLargestAndLeast };

/// The extremes have the largest bytes meet the largest weights, or the least.
Contents contents_of(const Operands& form, Codes codes) {
  return [=](const Type& type, std::mt19937& generator) {
    if (!is_integer(type.dtype)) return random_array(type, generator);
    Int least = type.dtype == U8 ? 0 : -255;
    Int most = 255;
    if (type.dtype == I8)
      std::tie(least, most) =
          form.sums == Sums::SmallPairs ? std::pair(-64, 64) : std::pair(-128, 127);
    Ints values(type.count(), type.dtype == I8 && codes == Codes::kLargestAndLeast ? least : most);
    if (codes == Codes::kAny)
      std::ranges::generate(values,
                            [&] { return std::uniform_int_distribution(least, most)(generator); });
    Array array(type);
    portable::Converter<Int>(type.dtype)
        .store(array.data.data(), 0, 1, type.count(), values.data());
    return array;
  };
}

Expr constant_of(TestGraph& g, const Type& type) {
  return constant(g.graph(), type, Ints(type.count()));
}

/// Scaled, biased, added to another tensor and narrowed again. Its codes span the bytes.
Expr as_layer(TestGraph& g, Expr sums) {
  const auto per_channel = [&] { return g.weights({sums.shape().back()}); };
  if (sums.dtype() == F32)
    return apply(Function::Relu, {sums + per_channel() + cast(g.input(sums.shape(), BF16), F32)});
  const Expr scaled = cast(sums, F32) * per_channel() * (1.0 / 1024) + per_channel();
  const DType codes = sums.operand(0).dtype() == I8 ? I8 : U8;
  return apply({.function = Function::Quantize, .dtype = codes},
               {scaled + cast(g.input(sums.shape(), codes), F32)});
}

WindowAxis padded_axis(Int input, Int size, Int stride = 1) {
  return {.input = input,
          .size = size,
          .stride = stride,
          .pad_before = size / 2,
          .pad_after = size / 2};
}

struct Layer {
  Window window;
  Int inputs = 1;
  Int groups = 1;
  Int outputs = 1;

  Shape filter() const {
    Shape shape;
    for (const WindowAxis& axis : window) shape.push_back(axis.size);
    shape.append_range(Ints{inputs, groups, outputs});
    return shape;
  }

  Shape image(bool is_result) const {
    Shape shape = {1};
    for (const WindowAxis& axis : window) shape.push_back(is_result ? axis.output() : axis.input);
    shape.push_back(groups * (is_result ? outputs : inputs));
    return shape;
  }

  /// Each channel of bytes gets a zero of its own.
  Expr convolved(TestGraph& g, const Operands& form, Expr x) const {
    const auto largest_sum =
        static_cast<std::uint64_t>(product(filter()) / groups / outputs * 255 * 128);
    Convolution op{.window = window, .sums = form.sums};
    if (form.x == U8) op.sum_bits = std::bit_width(largest_sum) + 1;
    const bool is_padded =
        std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.pad_before > 0; });
    for (Int channel = 0; channel < inputs * groups && size_of(form.x) == 1 && is_padded; ++channel)
      op.padding.push_back(255 - channel * 37 % 256);
    return make(op, {x, constant_of(g, {form.weights, filter()})});
  }
};

class ReducedKernels : public FastKernels {
 protected:
  using Product = std::function<Expr(TestGraph&, const Operands&)>;

  void check_product(const Product& multiply) {
    for (const Operands& form : forms()) {
      check([&](TestGraph& g) { return Exprs{as_layer(g, multiply(g, form))}; },
            contents_of(form, Codes::kAny), all_host_isas());
      for (const Codes codes : {Codes::kAny, Codes::kLargest, Codes::kLargestAndLeast}) {
        if (form.x == BF16 && codes != Codes::kAny) continue;
        check([&](TestGraph& g) { return Exprs{multiply(g, form)}; }, contents_of(form, codes),
              all_host_isas());
      }
    }
  }

  void check_convolution(const Layer& layer) {
    check_product([&](TestGraph& g, const Operands& form) {
      return layer.convolved(g, form, g.input(layer.image(false), form.x));
    });
  }

  void check_on_bytes(const Build& build) {
    for (const Codes codes : {Codes::kAny, Codes::kLargest})
      check(build, contents_of(kSmallPairs, codes), all_host_isas());
  }
};

TEST_F(ReducedKernels, MatMul) {
  struct Sizes {
    Int rows, depth, columns;
  };
  for (const auto& [rows, depth, columns] :
       std::to_array<Sizes>({{1, 70, 33}, {7, 1, 16}, {13, 3, 9}, {9, 38, 70}, {6, 257, 17}})) {
    check_product([&](TestGraph& g, const Operands& form) {
      return make(MatMul{.sums = form.sums}, {g.input({rows, depth}, form.x),
                                              constant_of(g, {form.weights, {depth, columns}})});
    });
  }
  expect_checked({"jit.matmul"});
}

TEST_F(ReducedKernels, OnManyThreads) {
  // Half panels, and blocks of the depth.
  for (const Operands& form : forms()) {
    for (const Int rows : {1, 230}) {
      const Int columns = rows == 1 ? 128 : 70;
      const Build build = [&](TestGraph& g) {
        const Expr weights = constant_of(g, {form.weights, {803, columns}});
        return Exprs{make(MatMul{.sums = form.sums}, {g.input({rows, 803}, form.x), weights})};
      };
      EXPECT_TRUE(
          check_on_many_threads(build, contents_of(form, Codes::kAny)).contains("jit.matmul"));
    }
  }
  const Layer layer{.window = {padded_axis(7, 3), padded_axis(9, 3)}, .inputs = 130, .outputs = 70};
  const Build build = [&](TestGraph& g) {
    return Exprs{layer.convolved(g, kUnsignedBytes, g.input(layer.image(false), U8))};
  };
  EXPECT_TRUE(check_on_many_threads(build, contents_of(kUnsignedBytes, Codes::kAny))
                  .contains("jit.winograd2"));
}

TEST_F(ReducedKernels, Convolution) {
  check_convolution(
      {.window = {padded_axis(3, 1), padded_axis(9, 1)}, .inputs = 21, .outputs = 40});
  check_convolution(
      {.window = {padded_axis(5, 3, 2), padded_axis(17, 7, 2)}, .inputs = 3, .outputs = 17});
  check_convolution(
      {.window = {padded_axis(4, 3, 2), padded_axis(9, 3, 2)}, .inputs = 1, .outputs = 8});
  check_convolution(
      {.window = {padded_axis(3, 3), padded_axis(7, 3)}, .inputs = 6, .groups = 3, .outputs = 5});
  check_convolution({.window = {padded_axis(1, 1), {.input = 50, .size = 20}},
                     .inputs = 21,
                     .groups = 2,
                     .outputs = 16});
  check_convolution({.window = {padded_axis(3, 3), padded_axis(3, 1), padded_axis(4, 3)},
                     .inputs = 4,
                     .outputs = 16});
  expect_checked({"jit.matmul", "jit.window"});
}

TEST_F(ReducedKernels, WinogradIsExact) {
  check_convolution(
      {.window = {padded_axis(7, 3), padded_axis(9, 3)}, .inputs = 17, .outputs = 19});
  check_convolution({.window = {padded_axis(5, 3), padded_axis(4, 3)}, .inputs = 64, .outputs = 8});
  check_convolution(
      {.window = {padded_axis(3, 1), padded_axis(11, 3)}, .inputs = 32, .outputs = 16});
  check_convolution(
      {.window = {padded_axis(21, 3), padded_axis(22, 3)}, .inputs = 32, .outputs = 9});
  expect_checked({"jit.winograd2", "jit.winograd4"});
}

TEST_F(ReducedKernels, Depthwise) {
  for (const Int channels : {3, 16, 41, 128}) {
    check_convolution({.window = {padded_axis(4, 3), padded_axis(19, 3)}, .groups = channels});
    check_convolution(
        {.window = {padded_axis(6, 5, 2), padded_axis(12, 5, 2)}, .groups = channels});
  }
  check_convolution({.window = {padded_axis(1, 1), padded_axis(90, 33)}, .groups = 19});
  check_convolution({.window = {padded_axis(2, 3), padded_axis(45, 3)}, .groups = 3});
  expect_checked({"jit.window"});
}

TEST_F(ReducedKernels, DepthwiseRowsOfSeveralTapsInOneProduct) {
  struct Row {
    Int size, stride, dilation;
  };
  for (const auto& [size, stride, dilation] : std::to_array<Row>(
           {{2, 1, 1}, {4, 3, 1}, {7, 1, 1}, {16, 1, 1}, {3, 5, 1}, {3, 1, 2}, {5, 2, 3}})) {
    // With no padding before, the border holds zeros and not a value for each channel.
    for (const Int before : {0, 3}) {
      const WindowAxis width{.input = 37,
                             .size = size,
                             .stride = stride,
                             .dilation = dilation,
                             .pad_before = before,
                             .pad_after = 2};
      const Layer layer{.window = {{.input = 4, .size = 2}, width}, .groups = 21};
      const Operands form{fast_bytes().x, I8};
      check(
          [&](TestGraph& g) {
            return Exprs{layer.convolved(g, form, g.input(layer.image(false), form.x))};
          },
          contents_of(kUnsignedBytes, Codes::kAny), all_host_isas());
    }
  }
  expect_checked({"jit.window"});
}

TEST_F(ReducedKernels, TransposedConvolution) {
  for (const Int size : {2, 3}) {
    const Layer layer{
        .window = {padded_axis(6, size, 2), padded_axis(13, size, 2)}, .inputs = 18, .outputs = 11};
    check_product([&](TestGraph& g, const Operands& form) {
      return make(
          ConvolutionInputGradient{.window = layer.window, .sums = form.sums},
          {g.input(layer.image(true), form.x), constant_of(g, {form.weights, layer.filter()})});
    });
  }
  expect_checked({"jit.window"});
}

TEST_F(ReducedKernels, BytesSaturateWithAndWithoutAPromisedBound) {
  for (const Int columns : {5, 16, 32, 48, 70, 200}) {
    for (const float bound : {0.0F, 3e4F, 1e9F}) {
      // Beyond int32 too, where there is no promise.
      for (const double size : {300.0, bound > 0 ? bound / 10.0 : 1e12}) {
        for (const DType codes : {U8, I8}) {
          check([&](TestGraph& g) {
            const Expr x = apply(Function::MulAdd, {g.input({7, columns}) * size,
                                                    g.weights({columns}), g.weights({columns})});
            return Exprs{
                apply({.function = Function::Quantize, .alpha = bound, .dtype = codes}, {x})};
          });
        }
      }
    }
  }
  expect_checked({"jit.elementwise"});
}

TEST_F(ReducedKernels, PoolsAndMeansOfBytes) {
  const Window window = {padded_axis(5, 3, 2), padded_axis(21, 3, 2)};
  for (const Int channels : {3, 16, 36, 67}) {
    const auto image = [&](TestGraph& g) { return g.input({2, 5, 21, channels}, U8); };
    check_on_bytes([&](TestGraph& g) {
      return Exprs{make(Pool{.kind = PoolKind::Max, .window = window}, {image(g)})};
    });
    check_on_bytes([&](TestGraph& g) {
      return Exprs{
          make(Pool{.kind = PoolKind::Average, .window = window, .sums = Sums::Wide}, {image(g)})};
    });
    check_on_bytes([&](TestGraph& g) {
      return Exprs{make(Reduce{.reduction = Reduction::Mean, .axes = {1, 2}, .sums = Sums::Wide},
                        {image(g)})};
    });
  }
  const Window unstrided = {padded_axis(2, 3), padded_axis(50, 3)};
  for (const Int channels : {3, 8}) {
    check_on_bytes([&](TestGraph& g) {
      return Exprs{make(Pool{.kind = PoolKind::Max, .window = unstrided},
                        {g.input({1, 2, 50, channels}, U8)})};
    });
  }
  expect_checked({"jit.window", "jit.reduce"});
}

TEST_F(ReducedKernels, DepthFirst) {
  const auto coded = [](Expr sums) {
    return apply({.function = Function::Quantize, .dtype = fast_bytes().x},
                 {cast(sums, F32) * (1.0 / 512) + 100});
  };
  for (const Int channels : {7, 16, 40}) {
    const Layer expand{
        .window = {padded_axis(13, 1), padded_axis(11, 1)}, .inputs = 8, .outputs = channels};
    const Layer filter{.window = {padded_axis(13, 3, 2), padded_axis(11, 3, 2)},
                       .groups = channels};
    const Layer project{
        .window = {padded_axis(7, 1), padded_axis(6, 1)}, .inputs = channels, .outputs = 12};
    check_on_bytes([&](TestGraph& g) {
      Expr x = g.input(expand.image(false), fast_bytes().x);
      for (const Layer& layer : {expand, filter, project})
        x = coded(layer.convolved(g, fast_bytes(), x));
      return Exprs{x};
    });
  }
  expect_checked({"jit.depth_first"});
}

}  // namespace
}  // namespace tfc::test
