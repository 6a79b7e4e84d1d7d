// Convolutions: plain, depthwise, separable, transposed and locally connected.

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/keras/layers/activations.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/layers/windows.hpp"

namespace tfc::keras {
namespace {

/// It gets an image with its channels last, and gives one with no bias yet.
using Convolving = Expr (*)(LayerCall&, const Sliding&, Expr);

Expr plain_convolution(LayerCall& call, const Sliding& sliding, Expr x) {
  const Int groups = call.count("groups", 1);
  require(x.shape().back().is_multiple_of(groups), "its {} groups do not divide its channels",
          groups);
  return sliding.convolved(
      x, kernel_of(call, sliding.sizes, {x.shape().back() / groups, call.count("filters")}));
}

Expr depthwise_convolution(LayerCall& call, const Sliding& sliding, Expr x) {
  const Dims channels = {x.shape().back(), call.count("depth_multiplier", 1)};
  return sliding.convolved(x, kernel_of(call, sliding.sizes, channels), Grouping::kDepthwise);
}

Expr separable_convolution(LayerCall& call, const Sliding& sliding, Expr x) {
  const Expr mixed = depthwise_convolution(call, sliding, x);
  const Ints point(sliding.sizes.size(), 1);
  return Sliding::centred(point).convolved(
      mixed, kernel_of(call, point, {mixed.shape().back(), call.count("filters")}));
}

Expr transposed_convolution(LayerCall& call, const Sliding& sliding, Expr x) {
  Ints extra = call.integers("output_padding", Ints());
  if (extra.size() == 1) extra.resize(sliding.sizes.size(), Int{extra[0]});
  require(call.count("groups", 1) == 1, "a transposed convolution has no groups");
  return sliding.spread(
      x, kernel_of(call, sliding.sizes, {call.count("filters"), x.shape().back()}), extra);
}

Exprs lower_convolution_layer(LayerCall& call, Int dimensions, Convolving convolving) {
  const ChannelOrder order(call);
  const Sliding sliding = Sliding::of_convolution(call, call.counts("kernel_size", dimensions));
  Expr y = convolving(call, sliding, order.in(call.float_input(dimensions + 2)));
  if (call.flag("use_bias", true)) y = y + call.weight({y.shape().back()});
  return {activation_of(call)(order.out(y))};
}

/// Each place has a matrix and a bias of its own.
Exprs lower_locally_connected(LayerCall& call, Int dimensions) {
  const ChannelOrder order(call);
  const Expr x = order.in(call.float_input(dimensions + 2));
  const Sliding sliding = Sliding::of_convolution(call, call.counts("kernel_size", dimensions));
  require(call.integer("implementation", 1) == 1,
          "only implementation=1 is supported; call model.export(\"folder\"), and compile that");
  const Int filters = call.count("filters");
  Expr cells = patches(x, sliding.window(call.graph(), dims_of(x, 1, -1)));
  const Dim batch = x.shape()[0];
  const Dims places = dims_of(cells, 1, -1);
  const Dim depth = cells.shape().back();
  cells = reshape(cells, {batch, product(places), product(sliding.sizes), x.shape().back()});
  if (order.is_first()) cells = swapped(cells, 2, 3);
  const Expr products =
      make(MatMul{}, {swapped(reshape(cells, {batch, product(places), depth}), 0, 1),
                      call.weight({product(places), depth, filters})});
  Expr y = order.out(reshape(swapped(products, 0, 1), joined(joined({batch}, places), {filters})));
  // With channels first, Keras reshapes the bias and does not transpose it.
  if (call.flag("use_bias", true))
    y = y + reshape(call.weight(joined(places, {filters})), dims_of(y, 1));
  return {activation_of(call)(y)};
}

LayerRow convolution_row(std::string_view names, Int dimensions, Convolving convolving) {
  const bool has_depthwise =
      convolving == depthwise_convolution || convolving == separable_convolution;
  return {
      .names = names,
      .lower =
          [=](LayerCall& call) { return lower_convolution_layer(call, dimensions, convolving); },
      .weights = kernels_and_bias(convolving == separable_convolution ? 2 : 1),
      .ignored = has_depthwise ? "groups filters" : "lora_rank lora_alpha"};
}

LayerRow locally_connected_row(std::string_view names, Int dimensions) {
  return {.names = names,
          .lower = [=](LayerCall& call) { return lower_locally_connected(call, dimensions); },
          .weights = kernels_and_bias(1)};
}

}  // namespace

LayerFamily convolution_layers() {
  return {.title = "Convolution",
          .rows = {convolution_row("Conv1D Convolution1D", 1, plain_convolution),
                   convolution_row("Conv2D Convolution2D", 2, plain_convolution),
                   convolution_row("Conv3D Convolution3D", 3, plain_convolution),
                   convolution_row("DepthwiseConv1D", 1, depthwise_convolution),
                   convolution_row("DepthwiseConv2D", 2, depthwise_convolution),
                   convolution_row("SeparableConv1D", 1, separable_convolution),
                   convolution_row("SeparableConv2D", 2, separable_convolution),
                   convolution_row("Conv1DTranspose", 1, transposed_convolution),
                   convolution_row("Conv2DTranspose", 2, transposed_convolution),
                   convolution_row("Conv3DTranspose", 3, transposed_convolution),
                   locally_connected_row("LocallyConnected1D", 1),
                   locally_connected_row("LocallyConnected2D", 2)}};
}

}  // namespace tfc::keras
