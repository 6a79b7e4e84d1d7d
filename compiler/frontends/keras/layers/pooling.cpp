// Pools with a window, over a whole image, and to a given size.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/layers/windows.hpp"

namespace tfc::keras {
namespace {

Expr pooled_input(LayerCall& call, const ChannelOrder& order) {
  const Expr x = call.input();
  require(x.rank() >= 3 && x.rank() <= 5, "its input must have 1 to 3 dimensions of space");
  return order.in(x);
}

LayerLowering with_window(PoolKind kind) {
  return [kind](LayerCall& call) -> Exprs {
    const ChannelOrder order(call);
    const Expr x = pooled_input(call, order);
    return {order.out(Sliding::of_pool(call, x.rank() - 2).pooled(x, kind))};
  };
}

LayerLowering over_all_space(Reduction reduction) {
  return [reduction](LayerCall& call) -> Exprs {
    const ChannelOrder order(call);
    const Expr x = pooled_input(call, order);
    Ints space = iota(x.rank() - 1);
    space.erase(space.begin());
    Expr y;
    if (const std::optional<Expr> mask = call.mask()) {
      expect_rank(*mask, 2, "mask");
      const Expr counts = with_axis(*mask, 2);
      y = reduce(select(counts, x, 0), Reduction::Sum, space) /
          reduce(cast(counts, x.dtype()), Reduction::Sum, {1});
    } else {
      y = reduce(x, reduction, space);
    }
    return {call.flag("keepdims") ? order.out(y) : without_dims(y, space)};
  };
}

/// Window i covers the cells from i * extent / count to (i + 1) * extent / count, rounded outwards.
Expr pooled_to(Expr x, Int axis, Int count, Reduction reduction) {
  expect_fixed({x.shape()[axis]}, "the size of its images");
  const Int extent = x.shape()[axis].fixed();
  if (extent % count == 0) {
    Dims split = x.shape();
    split[axis] = extent / count;
    split.insert(split.begin() + axis, count);
    return without_dims(reduce(reshape(x, split), reduction, {axis + 1}), {axis + 1});
  }
  check_unrolled(count);
  Exprs cells;
  for (const Int i : iota(count)) {
    const Int begin = i * extent / count;
    const Int end = ((i + 1) * extent + count - 1) / count;
    cells.push_back(reduce(slice_along(x, axis, begin, end - begin), reduction, {axis}));
  }
  return concat(cells, axis);
}

LayerLowering to_given_size(Reduction reduction) {
  return [reduction](LayerCall& call) -> Exprs {
    const ChannelOrder order(call);
    Expr x = pooled_input(call, order);
    for (Int axis = 1; const Int count : call.counts("output_size", x.rank() - 2))
      x = pooled_to(x, axis++, count, reduction);
    return {order.out(x)};
  };
}

}  // namespace

LayerFamily pooling_layers() {
  return {
      .title = "Pooling",
      .rows = {
          {.names = "MaxPooling1D MaxPooling2D MaxPooling3D ops.MaxPool",
           .lower = with_window(PoolKind::Max)},
          {.names = "AveragePooling1D AveragePooling2D AveragePooling3D ops.AveragePool",
           .lower = with_window(PoolKind::Average)},
          {.names = "GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D",
           .lower = over_all_space(Reduction::Max)},
          {.names = "GlobalAveragePooling1D",
           .lower = over_all_space(Reduction::Mean),
           .reads_masks = true},
          {.names = "GlobalAveragePooling2D GlobalAveragePooling3D",
           .lower = over_all_space(Reduction::Mean)},
          {.names = "AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D "
                    "ops.AdaptiveMaxPool",
           .lower = to_given_size(Reduction::Max)},
          {.names = "AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D "
                    "ops.AdaptiveAveragePool",
           .lower = to_given_size(Reduction::Mean)},
      }};
}

}  // namespace tfc::keras
