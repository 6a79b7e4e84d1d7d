// MediaPipe's custom ops. Their options are LiteRT's C structs, as they lie in memory.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/convolution.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

constexpr std::array kImageAxes = {'h', 'w'};

/// In a struct, 1 stands for SAME and 2 for VALID.
bool pads_to_same(const OperatorContext& op) { return op.integer("padding") == 1; }

Int positive_option(const OperatorContext& op, std::string_view name, char axis) {
  const Int value = op.integer(text("{}_{}", name, axis));
  require(value > 0, "its {} must be positive", name);
  return value;
}

Expr image_of(OperatorContext& op) {
  const Expr image = op.input(0);
  expect_rank(image, 4, "image");
  return image;
}

/// Its inputs are the image, a filter as for CONV_2D, and a bias.
Exprs lower_transposed_convolution_with_bias(OperatorContext& op) {
  const Expr image = image_of(op);
  expect_rank(op.input(1), 4, "filter");
  const Expr filter = transpose(op.input(1), {1, 2, 0, 3});
  const Dims grouped = grouped_filter(filter.shape(), filter.shape()[2], Grouping::kByDepth);
  SymbolicWindow window;
  for (const Int dim : iota(2)) {
    const Int size = filter.shape()[dim].fixed();
    const Int stride = positive_option(op, "stride", kImageAxes[dim]);
    const Dim last = image.shape()[dim + 1] - 1;
    // MediaPipe takes the padding of a convolution that reads an image of the input's size.
    const Dim cut =
        pads_to_same(op) ? greatest_of(size - 1 - (last - last / stride * stride), 0) : 0;
    window.push_back({.input = stride * last + size - cut,
                      .size = size,
                      .stride = stride,
                      .pad_before = cut / 2,
                      .pad_after = cut - cut / 2});
  }
  const Expr sums = make(
      ConvolutionInputGradient{.window = window},
      {as_result_of(window, image.shape()[0], filter.shape()[3], image), reshape(filter, grouped)});
  return {sums + per_channel(op.input(2), sums)};
}

SymbolicWindowAxis pool_axis(const OperatorContext& op, Int dim, Dim extent) {
  return {.input = extent,
          .size = positive_option(op, "filter", kImageAxes[dim]),
          .stride = positive_option(op, "stride", kImageAxes[dim])};
}

/// The second result has each maximum's place in its window as a float, with a tenth added.
Exprs lower_pool_with_places(OperatorContext& op) {
  constexpr double kAgainstTruncation = 0.1;
  const Expr image = image_of(op);
  SymbolicWindow window;
  for (const Int dim : iota(2)) {
    window.push_back(padded_axis(op.graph(), pool_axis(op, dim, image.shape()[dim + 1]),
                                 pads_to_same(op) ? Padding::kSame : Padding::kGiven));
  }
  const Exprs pooled =
      add_op(Pool{.kind = PoolKind::Max, .window = window, .positions = true}, {image});
  return {op.activated(pooled[0]), cast(pooled[1], DType::F32) + kAgainstTruncation};
}

/// Each value goes to its place in a window of zeros.
Exprs lower_unpooling(OperatorContext& op) {
  const Expr values = image_of(op);
  const Dims& shape = values.shape();
  const SymbolicWindowAxis rows = pool_axis(op, 0, shape[1]);
  const SymbolicWindowAxis columns = pool_axis(op, 1, shape[2]);
  require(rows.size == rows.stride && columns.size == columns.stride,
          "its windows must be as large as its strides");
  const Dims spread = {shape[0], shape[1], 1, shape[2], 1, shape[3]};
  const Expr places =
      cast(conformed(op.input(1), shape, "its places do not fit its values"), DType::I32);
  const Expr cells = reshape(cast(counting(op.graph(), rows.size * columns.size), DType::I32),
                             {rows.size, 1, columns.size, 1});
  const Expr windows = select(equal(reshape(places, spread), cells), reshape(values, spread), 0);
  return {reshape(windows, {shape[0], shape[1] * rows.size, shape[2] * columns.size, shape[3]})};
}

}  // namespace

OpFamily mediapipe_ops() {
  using enum Option::Kind;
  const std::vector<Option> strides = {{kInt, "padding"}, {kInt, "stride_w"}, {kInt, "stride_h"}};
  std::vector<Option> pool = strides;
  pool.insert(pool.end(), {{kInt, "filter_w"}, {kInt, "filter_h"}, {kInt, "activation"}});
  std::vector<OpRow> rows = {
      {"Convolution2DTransposeBias", lower_transposed_convolution_with_bias, strides},
      {"MaxPoolingWithArgmax2D", lower_pool_with_places, pool},
      {"MaxUnpooling2D", lower_unpooling, pool},
  };
  for (OpRow& row : rows) row.form = OptionsForm::kStruct;
  return {.title = "MediaPipe's custom ops", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
