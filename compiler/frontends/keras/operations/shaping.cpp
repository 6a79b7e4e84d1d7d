// Operations that make tensors, or give them another shape or order.

#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/split.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/operations/operands.hpp"

namespace tfc::keras {
namespace {

/// TensorFlow's op on the first operand and one of integers.
LayerRow row_with_integers(std::string_view names, std::string_view op, std::string_view keys) {
  return {.names = names, .lower = [op, keys](LayerCall& call) {
            return call.ops(op, {first_operand(call), flattened(integer_operand(call, keys))});
          }};
}

Exprs lower_shape_operation(LayerCall& call) {
  return {integers(call.graph(), first_operand(call).shape(),
                   call.dtype("out_type").value_or(DType::I32))};
}

Exprs lower_size_operation(LayerCall& call) {
  return {size_scalar(call.graph(), first_operand(call).count(),
                      call.dtype("out_type").value_or(DType::I32))};
}

Exprs lower_expand_dims_operation(LayerCall& call) {
  Expr x = first_operand(call);
  const Int rank = x.rank() + std::ssize(call.integers("axis dim"));
  for (const Int axis : call.axes("axis dim", rank)) x = with_axis(x, axis);
  return {x};
}

Exprs lower_squeeze_operation(LayerCall& call) {
  return call.ops("Squeeze", {first_operand(call)},
                  {{"squeeze_dims", tf::of_ints(call.integers("axis squeeze_dims", Ints()))}});
}

Exprs lower_transpose_operation(LayerCall& call) {
  const Expr x = first_operand(call);
  call.expect_off("conjugate");
  const Ints backwards(std::from_range, iota(x.rank()) | std::views::reverse);
  return call.ops("Transpose", {x, integers(call.graph(), call.integers("axes perm", backwards))});
}

Exprs lower_swapaxes(LayerCall& call) {
  return {swapped(first_operand(call), call.integer("axis1"), call.integer("axis2"))};
}

Exprs lower_moveaxis(LayerCall& call) {
  const Expr x = first_operand(call);
  const Ints sources = call.integers("source");
  const Ints destinations = call.integers("destination");
  require(sources.size() == destinations.size(), "it needs a destination for each source");
  const Ints moved = call.axes("source", x.rank());
  Ints staying = iota(x.rank());
  std::erase_if(staying, [&](Int dim) { return std::ranges::contains(moved, dim); });
  Ints order(x.rank(), kNone);
  for (const auto [from, to] : std::views::zip(sources, destinations))
    order[dimension_of(to, x.rank())] = dimension_of(from, x.rank());
  for (auto next = staying.begin(); Int& dim : order) {
    if (dim == kNone && next != staying.end()) dim = *next++;
  }
  return {transpose(x, order)};
}

Exprs lower_concat_operation(LayerCall& call) {
  const Exprs parts = promoted(call.tensors("#0 xs"));
  return {concat(parts, dimension_of(call.integer("axis"), parts[0].rank()))};
}

Exprs lower_append(LayerCall& call) {
  Exprs pair = operand_pair(call);
  if (!call.has("axis")) pair = {flattened(pair[0]), flattened(pair[1])};
  return {concat(pair, dimension_of(call.integer("axis", 0), pair[0].rank()))};
}

Exprs lower_hstack(LayerCall& call) {
  const Exprs parts = promoted(call.tensors("#0 xs"));
  return {concat(parts, parts[0].rank() > 1 ? 1 : 0)};
}

Exprs lower_stack(LayerCall& call) {
  return call.ops("Pack", promoted(call.tensors("#0")),
                  {{"axis", tf::of_int(call.integer("axis", 0))}});
}

Exprs lower_unstack(LayerCall& call) {
  const Expr x = first_operand(call);
  const Int axis = dimension_of(call.integer("axis", 0), x.rank());
  expect_fixed({x.shape()[axis]}, "the number of its results");
  check_unrolled(x.shape()[axis].fixed());
  Exprs items = split_along(x, axis, Dims(x.shape()[axis].fixed(), 1));
  for (Expr& item : items) item = without_dims(item, {axis});
  return items;
}

/// A list is the places of the cuts for Keras 3, and the sizes of the parts for TensorFlow.
Exprs lower_split_operation(LayerCall& call) {
  constexpr std::string_view kKeys = "indices_or_sections num_or_size_splits";
  const Expr x = first_operand(call);
  const Int axis = dimension_of(call.integer("axis", 0), x.rank());
  const Dim extent = x.shape()[axis];
  if (!elements_in(call.value(kKeys)).is_array()) {
    const Int count = call.count(kKeys);
    check_unrolled(count);
    return split_along(x, axis, Dims(count, extent / count));
  }
  Dims sizes = call.integers(kKeys);
  if (call.release().is_keras_3()) {
    sizes.push_back(extent);
    for (Dim before = 0; Dim& size : sizes) {
      const Dim cut = size.least() < 0 ? size + extent : size;
      size = cut - std::exchange(before, cut);
    }
  } else if (const auto open = std::ranges::find(sizes, Dim(-1)); open != sizes.end()) {
    *open = 0;
    *open = extent - total_size(sizes);
  }
  return split_along(x, axis, sizes);
}

Exprs lower_tile_operation(LayerCall& call) {
  const Expr x = first_operand(call);
  if (!call.release().is_keras_3())
    return call.ops("Tile", {x, integer_operand(call, "multiples")});
  Ints repeats = call.integers("repeats");
  const Int rank = std::max(x.rank(), std::ssize(repeats));
  repeats.insert(repeats.begin(), rank - std::ssize(repeats), 1);
  return call.ops("Tile", {with_rank(x, rank), integers(call.graph(), repeats)});
}

Exprs lower_repeat(LayerCall& call) {
  const AlongAxis along(call);
  return {repeated_along(along.x, along.axis, call.count("repeats"))};
}

Exprs lower_flip(LayerCall& call) {
  const Expr x = first_operand(call);
  return {reversed(x, call.axes("axis", x.rank()))};
}

Exprs lower_roll_operation(LayerCall& call) {
  const Expr x = first_operand(call);
  const Expr axes = flattened(integer_operand(call, "axis", 0));
  const Expr shifts = broadcast_to(flattened(integer_operand(call, "shift")), axes.shape());
  return {reshape(call.op("Roll", {call.has("axis") ? x : flattened(x), shifts, axes}), x.shape())};
}

Exprs lower_pad_operation(LayerCall& call) {
  const Expr x = first_operand(call);
  const Expr margins = broadcast_to(integer_operand(call, "pad_width paddings"), {x.rank(), 2});
  const std::string mode = call.choice("mode", {"constant", "reflect", "symmetric"});
  const Expr fill = call.has("constant_values #1")
                        ? cast(call.tensor("constant_values #1", x.dtype()), x.dtype())
                        : scalar_like(x, 0);
  if (mode == "constant") return call.ops("PadV2", {x, margins, fill});
  return call.ops("MirrorPad", {x, margins},
                  {{"mode", tf::of_string(mode == "reflect" ? "REFLECT" : "SYMMETRIC")}});
}

LayerLowering filled_like(std::optional<double> value) {
  return [value](LayerCall& call) -> Exprs {
    const Expr x = first_operand(call);
    const Expr fill = value ? scalar_like(x, *value) : call.tensor("fill_value #1");
    return {broadcast_to(cast(fill, call.dtype("dtype").value_or(x.dtype())), x.shape())};
  };
}

LayerLowering filled_to_shape(std::optional<Int> value) {
  return [value](LayerCall& call) {
    const Expr fill =
        value ? size_scalar(call.graph(), *value, call.dtype("dtype").value_or(DType::F32))
              : call.tensor("value");
    return call.ops("Fill", {flattened(integer_operand(call, "#0")), fill});
  };
}

/// With one bound, that is the end.
Exprs lower_range_operation(LayerCall& call) {
  const Expr first = first_operand(call);
  const bool has_end = call.has("limit stop #1");
  Exprs numbers = promoted(
      {has_end ? first : scalar_like(first, 0), has_end ? call.tensor("limit stop #1") : first,
       call.has("delta step #2") ? call.tensor("delta step #2") : scalar_like(first, 1)});
  for (Expr& number : numbers) number = cast(number, call.dtype("dtype").value_or(number.dtype()));
  return call.ops("Range", numbers);
}

}  // namespace

LayerFamily shaping_operations() {
  return {.title = "Shapes",
          .rows = {
              row_with_integers("ops.Reshape tf.reshape", "Reshape", "newshape shape"),
              row_with_integers("ops.BroadcastTo tf.broadcast_to", "BroadcastTo", "shape"),
              {.names = "ops.Ravel",
               .lower = [](LayerCall& call) { return Exprs{flattened(first_operand(call))}; }},
              {.names = "tf.shape", .lower = lower_shape_operation},
              {.names = "tf.size", .lower = lower_size_operation},
              {.names = "ops.ExpandDims tf.expand_dims", .lower = lower_expand_dims_operation},
              {.names = "ops.Squeeze tf.squeeze", .lower = lower_squeeze_operation},
              {.names = "ops.Transpose tf.transpose", .lower = lower_transpose_operation},
              {.names = "ops.Swapaxes", .lower = lower_swapaxes},
              {.names = "ops.Moveaxis", .lower = lower_moveaxis},
              {.names = "ops.Concatenate tf.concat", .lower = lower_concat_operation},
              {.names = "ops.Append", .lower = lower_append},
              {.names = "ops.Hstack", .lower = lower_hstack},
              {.names = "ops.Stack tf.stack", .lower = lower_stack},
              {.names = "ops.Unstack tf.unstack", .lower = lower_unstack, .ignored = "num"},
              {.names = "ops.Split tf.split", .lower = lower_split_operation, .ignored = "num"},
              {.names = "ops.Tile tf.tile", .lower = lower_tile_operation},
              {.names = "ops.Repeat tf.repeat", .lower = lower_repeat},
              {.names = "ops.Flip tf.reverse", .lower = lower_flip},
              {.names = "ops.Roll tf.roll", .lower = lower_roll_operation},
              {.names = "ops.Pad tf.pad", .lower = lower_pad_operation},
              {.names = "ops.ZerosLike tf.zeros_like",
               .lower = filled_like(0),
               .ignored = "optimize layout"},
              {.names = "ops.OnesLike tf.ones_like",
               .lower = filled_like(1),
               .ignored = "optimize layout"},
              {.names = "ops.FullLike", .lower = filled_like({})},
              {.names = "tf.zeros", .lower = filled_to_shape(0), .ignored = "layout"},
              {.names = "tf.ones", .lower = filled_to_shape(1), .ignored = "layout"},
              {.names = "tf.fill", .lower = filled_to_shape({}), .ignored = "layout"},
              {.names = "ops.Arange tf.range", .lower = lower_range_operation},
          }};
}

}  // namespace tfc::keras
