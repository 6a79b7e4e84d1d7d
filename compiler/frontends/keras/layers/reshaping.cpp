// Layers that only rearrange, repeat, pad or crop.

#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/layers/resizing.hpp"

namespace tfc::keras {
namespace {

Expr batched_input(LayerCall& call) {
  const Expr x = call.input();
  require(x.rank() > 0, "its input is a scalar");
  return x;
}

Exprs lower_reshape_layer(LayerCall& call) {
  const Expr x = batched_input(call);
  const Ints target = call.integers("target_shape");
  require(std::ranges::count(target, -1) <= 1 &&
              std::ranges::all_of(target, [](Int extent) { return extent >= -1; }),
          "its target_shape is not a shape");
  const Dims row = completed(call.scope(), target, dims_of(x, 1));
  return {reshape(x, joined({x.shape()[0]}, row))};
}

Exprs lower_flatten(LayerCall& call) {
  Expr x = batched_input(call);
  if (const ChannelOrder order(call); x.rank() > 1) x = order.in(x);
  return {reshape(x, {x.shape()[0], product(dims_of(x, 1))})};
}

Exprs lower_permute(LayerCall& call) {
  Ints order = call.integers("dims");
  order.insert(order.begin(), 0);
  return {transpose(call.input(), order)};
}

Exprs lower_repeat_vector(LayerCall& call) {
  const Expr x = call.input();
  expect_rank(x, 2, "input");
  return {repeated_along(with_axis(x, 1), 1, call.count("n"))};
}

/// The cells before and after each dimension of space. One number may stand for both, or for all.
Ints margins_of(LayerCall& call, std::string_view key, Int dimensions) {
  const Ints given = call.integers(key);
  const Int count = std::ssize(given);
  require((count == 1 || count == dimensions || count == 2 * dimensions) &&
              std::ranges::min(given) >= 0,
          "its {} does not fit its input", key);
  Ints margins;
  for (const Int place : iota(2 * dimensions))
    margins.push_back(given[place * count / (2 * dimensions)]);
  return margins;
}

Expr image_input(LayerCall& call, const ChannelOrder& order, Int dimensions) {
  const Expr x = call.input();
  expect_rank(x, dimensions + 2, "input");
  return order.in(x);
}

LayerLowering zero_padding(Int dimensions) {
  return [dimensions](LayerCall& call) -> Exprs {
    const ChannelOrder order(call);
    const Expr x = image_input(call, order, dimensions);
    const Ints margins = margins_of(call, "padding", dimensions);
    Pad op{.before = Dims(x.rank()), .after = Dims(x.rank())};
    for (const Int dim : iota(dimensions)) {
      op.before[dim + 1] = margins[2 * dim];
      op.after[dim + 1] = margins[2 * dim + 1];
    }
    return {order.out(pad(x, op))};
  };
}

LayerLowering cropping(Int dimensions) {
  return [dimensions](LayerCall& call) -> Exprs {
    const ChannelOrder order(call);
    Expr x = image_input(call, order, dimensions);
    const Ints margins = margins_of(call, "cropping", dimensions);
    for (const Int dim : iota(dimensions)) {
      const Dim left = x.shape()[dim + 1] - margins[2 * dim] - margins[2 * dim + 1];
      check_at_most(call.graph(), 1, left, "it crops all of its input away");
      x = slice_along(x, dim + 1, margins[2 * dim], greatest_of(left, 0));
    }
    return {order.out(x)};
  };
}

LayerLowering upsampling(Int dimensions) {
  return [dimensions](LayerCall& call) -> Exprs {
    const ChannelOrder order(call);
    Expr x = image_input(call, order, dimensions);
    const Ints factors = call.counts("size", dimensions);
    if (dimensions == 2) {
      const Dims size = {x.shape()[1] * factors[0], x.shape()[2] * factors[1]};
      const Expr y = resized(call, x, size, call.string("interpolation", "nearest"));
      return {order.out(is_float(x.dtype()) ? cast(y, x.dtype()) : y)};
    }
    for (const Int dim : iota(dimensions)) x = repeated_along(x, dim + 1, factors[dim]);
    return {order.out(x)};
  };
}

}  // namespace

LayerFamily reshaping_layers() {
  return {.title = "Reshaping",
          .rows = {{.names = "Reshape", .lower = lower_reshape_layer},
                   {.names = "Flatten", .lower = lower_flatten},
                   {.names = "Permute", .lower = lower_permute},
                   {.names = "RepeatVector", .lower = lower_repeat_vector},
                   {.names = "ZeroPadding1D", .lower = zero_padding(1)},
                   {.names = "ZeroPadding2D", .lower = zero_padding(2)},
                   {.names = "ZeroPadding3D", .lower = zero_padding(3)},
                   {.names = "Cropping1D", .lower = cropping(1)},
                   {.names = "Cropping2D", .lower = cropping(2)},
                   {.names = "Cropping3D", .lower = cropping(3)},
                   {.names = "UpSampling1D", .lower = upsampling(1)},
                   {.names = "UpSampling2D", .lower = upsampling(2)},
                   {.names = "UpSampling3D", .lower = upsampling(3)}}};
}

}  // namespace tfc::keras
