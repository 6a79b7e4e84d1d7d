// Convolutions, matrix products and pools.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/frontends/tflite/lowering/windows.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

/// Adds the bias, which is input `index`, and applies the activation.
Exprs finish_layer(OperatorContext& op, Expr sums, Int index) {
  if (op.has(index) && !op.input(index).is_empty())
    sums = sums + per_channel(flattened(op.real(index)), sums);
  return {op.activated(sums)};
}

Expr filter_of_rank(OperatorContext& op, Int rank) {
  const Expr filter = op.real(1);
  expect_rank(filter, rank, "filter");
  return filter;
}

/// Its filter is [outputs, height, width, inputs].
Exprs lower_convolution(OperatorContext& op) {
  const Expr filter = transpose(filter_of_rank(op, 4), {1, 2, 3, 0});
  return finish_layer(op, op.call("Conv2D", {op.real(0), filter}, window_attributes(op))[0], 2);
}

/// Its filter is [1, height, width, outputs].
Exprs lower_depthwise_convolution(OperatorContext& op) {
  const Expr image = op.real(0);
  expect_rank(image, 4, "image");
  const Expr stored = filter_of_rank(op, 4);
  const Dims shape = joined(dims_of(stored, 1, 3), {image.shape()[3], -1});
  const Expr filter = reshape(stored, completed(op.scope(), shape, stored.shape()));
  return finish_layer(
      op, op.call("DepthwiseConv2dNative", {image, filter}, window_attributes(op))[0], 2);
}

/// Its inputs are the result's shape, a filter as for CONV_2D, and the image.
Exprs lower_transposed_convolution(OperatorContext& op) {
  const Expr filter = transpose(filter_of_rank(op, 4), {1, 2, 0, 3});
  const Exprs inputs = {op.input(0), filter, op.real(2)};
  return finish_layer(op, op.call("Conv2DBackpropInput", inputs, window_attributes(op))[0], 3);
}

Exprs lower_convolution_3d(OperatorContext& op) {
  return finish_layer(op, op.call("Conv3D", {op.real(0), op.real(1)}, window_attributes(op))[0], 2);
}

Exprs lower_transposed_convolution_3d(OperatorContext& op) {
  const Exprs inputs = {op.input(0), op.real(1), op.real(2)};
  return finish_layer(op, op.call("Conv3DBackpropInputV2", inputs, window_attributes(op))[0], 3);
}

/// Its weights are [outputs, inputs]. Any input is cut into rows of that many elements.
Exprs lower_fully_connected(OperatorContext& op) {
  require(op.integer("weights_format") == 0,
          "its weights are shuffled for an old Arm kernel; convert the model again");
  const Expr x = op.real(0);
  const Expr weights = transpose(filter_of_rank(op, 2), {1, 0});
  const Dim depth = weights.shape()[0];
  const Dim columns = weights.shape()[1];
  const Expr rows = reshape(x, completed(op.scope(), {-1, depth}, x.shape()));
  const Expr y = finish_layer(op, op.call("MatMul", {rows, weights})[0], 2)[0];
  return {op.flag("keep_num_dims") ? reshape(y, joined(dims_of(x, 0, -1), {columns})) : y};
}

Exprs lower_batch_matmul(OperatorContext& op) {
  const Exprs operands = {op.real(0), op.real(1)};
  tf::Attributes attributes = op.options();
  if (is_integer(operands[0].dtype())) attributes["Tout"] = tf::of_dtype(op.output_dtype());
  return op.call("BatchMatMulV3", operands, attributes);
}

Exprs lower_pool(OperatorContext& op, const char* tensorflow_op) {
  return {op.activated(op.call(tensorflow_op, {op.input(0)}, window_attributes(op))[0])};
}

Exprs lower_l2_pool(OperatorContext& op) {
  const Expr squares = apply(Function::Square, {op.input(0)});
  return {
      op.activated(apply(Function::Sqrt, op.call("AvgPool", {squares}, window_attributes(op))))};
}

}  // namespace

OpFamily product_ops() {
  using enum Option::Kind;
  constexpr Option kPadding{kByte, "padding"};
  constexpr Option kStrideW{kInt, "stride_w"};
  constexpr Option kStrideH{kInt, "stride_h"};
  constexpr Option kDilationW{kInt, "dilation_w", 1};
  constexpr Option kDilationH{kInt, "dilation_h", 1};
  // The bias's dtype and the depth multiplier are the tensors' own. How LiteRT rounds the inputs of
  // a hybrid op does not matter, since tfc keeps more of their bits.
  constexpr Option kRestated;
  constexpr Option kInputRounding;
  const std::vector<Option> volume = {kPadding,   {kInt, "stride_d"}, kStrideW,
                                      kStrideH,   kActivationOption,  {kInt, "dilation_d", 1},
                                      kDilationW, kDilationH};
  std::vector<OpRow> rows = {
      {"CONV_2D",
       lower_convolution,
       {kPadding, kStrideW, kStrideH, kActivationOption, kDilationW, kDilationH, kRestated}},
      {"DEPTHWISE_CONV_2D",
       lower_depthwise_convolution,
       {kPadding, kStrideW, kStrideH, kRestated, kActivationOption, kDilationW, kDilationH}},
      {"TRANSPOSE_CONV",
       lower_transposed_convolution,
       {kPadding, kStrideW, kStrideH, kActivationOption, kRestated}},
      {"CONV_3D", lower_convolution_3d, volume},
      {"CONV_3D_TRANSPOSE", lower_transposed_convolution_3d, volume},
      {"FULLY_CONNECTED",
       lower_fully_connected,
       {kActivationOption,
        {kByte, "weights_format"},
        {kBool, "keep_num_dims"},
        kInputRounding,
        kRestated}},
      {"BATCH_MATMUL", lower_batch_matmul, {{kBool, "adj_x"}, {kBool, "adj_y"}, kInputRounding}},
  };
  for (OpRow& row : rows) row.behaviour = Behaviour::kProduct;

  const std::vector<Option> pool = {kPadding,           kStrideW,           kStrideH,
                                    {kInt, "filter_w"}, {kInt, "filter_h"}, kActivationOption};
  rows.push_back({"AVERAGE_POOL_2D", with(lower_pool, "AvgPool"), pool});
  rows.push_back({"MAX_POOL_2D", with(lower_pool, "MaxPool"), pool});
  rows.push_back({"L2_POOL_2D", lower_l2_pool, pool});
  return {.title = "Products and pools", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
