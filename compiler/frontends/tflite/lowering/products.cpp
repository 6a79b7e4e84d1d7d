// Convolutions, matrix products and pools.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/frontends/tflite/lowering/integer_layers.hpp"
#include "compiler/frontends/tflite/lowering/windows.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"
#include "compiler/frontends/tflite/ops/quantized_values.hpp"

namespace tfc::tflite {
namespace {

/// Adds the bias, which is input `index`, and applies the activation.
Exprs finish_layer(OperatorContext& op, Expr sums, Int index) {
  if (op.has(index) && !op.input(index).is_empty())
    sums = sums + per_channel(flattened(op.real(index)), sums);
  return {op.activated(sums)};
}

/// The operands of a product, as reals or as centred integers.
struct Factors {
  bool are_integers = false;
  Expr input;
  Expr weights;

  /// Only rewrites of floats know how to fill vectors that a layer would leave idle. Their product
  /// runs in integers all the same, but rounds a little otherwise than LiteRT's.
  Factors(OperatorContext& op, Int output_axis, bool leaves_vectors_idle)
      : are_integers(!leaves_vectors_idle && multiplies_bytes(op, output_axis)),
        input(are_integers ? centred(op, 0, codes_of(op.stored(0))) : op.real(0)),
        weights(are_integers ? centred(op, 1, op.stored(1)) : op.real(1)) {}

  Expr output_for(OperatorContext& op, Expr sums) const {
    return are_integers ? requantized_sums(op, sums) : finish_layer(op, sums, 2)[0];
  }
};

/// Its filter is [outputs, height, width, inputs].
Exprs lower_convolution(OperatorContext& op) {
  constexpr Int kMostIdleChannels = 4;
  expect_rank(op.stored(1), 4, "weights");
  const Factors factors(op, 0, is_at_most(op.stored(1).shape()[0], kMostIdleChannels));
  const Exprs operands = {factors.input, transpose(factors.weights, {1, 2, 3, 0})};
  return {factors.output_for(op, op.call("Conv2D", operands, window_attributes(op))[0])};
}

/// Its filter is [1, height, width, outputs].
Exprs lower_depthwise_convolution(OperatorContext& op) {
  expect_rank(op.stored(0), 4, "image");
  expect_rank(op.stored(1), 4, "weights");
  const Dim channels = op.stored(0).shape()[3];
  const Dims stored = op.stored(1).shape();
  const Factors factors(op, 3, stored[3] != channels && !channels.is(1));
  const Dims shape = completed(op.scope(), {stored[1], stored[2], channels, -1}, stored);
  const Exprs operands = {factors.input, reshape(factors.weights, shape)};
  return {
      factors.output_for(op, op.call("DepthwiseConv2dNative", operands, window_attributes(op))[0])};
}

/// Its inputs are the result's shape, a filter as for CONV_2D, and the image.
Exprs lower_transposed_convolution(OperatorContext& op) {
  expect_rank(op.stored(1), 4, "weights");
  const Expr filter = transpose(op.real(1), {1, 2, 0, 3});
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
  expect_rank(op.stored(1), 2, "weights");
  const Factors factors(op, 0, /*leaves_vectors_idle=*/false);
  const Expr x = factors.input;
  const Expr weights = transpose(factors.weights, {1, 0});
  const Dim columns = weights.shape()[1];
  const Expr rows = reshape(x, completed(op.scope(), {-1, weights.shape()[0]}, x.shape()));
  const Expr y = factors.output_for(op, op.call("MatMul", {rows, weights})[0]);
  if (!op.flag("keep_num_dims")) return {y};
  const Expr shaped = reshape(codes_of(y), joined(dims_of(x, 0, -1), {columns}));
  return {y.dtype() == DType::I8 ? int8_of(shaped) : shaped};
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
