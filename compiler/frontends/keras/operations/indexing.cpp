// Operations that take parts of a tensor.

#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/repetition.hpp"
#include "compiler/build/layers/strided_slice.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/operations/operands.hpp"

namespace tfc::keras {
namespace {

/// Python's x[...], whose items are indices, slices, None and an ellipsis.
Exprs lower_subscript(LayerCall& call) {
  const Json& key = call.value("slice_spec key #1");
  const Json items = key.is_array() ? key : Json::array({key});
  require(std::ssize(items) <= 2 * kMaxRank, "it has too many indices");
  const auto index_or = [&](const Json& value, Int otherwise) {
    if (value.is_null()) return size_scalar(call.graph(), otherwise, DType::I32);
    const Expr index = call.tensor_of(value);
    require(index.rank() == 0 && is_integer(index.dtype()),
            "an index must be one integer; for several, use keras.ops.take or tf.gather");
    return cast(index, DType::I32);
  };
  Exprs begins;
  Exprs ends;
  Ints steps;
  SliceMasks masks;
  for (const Json& item : items) {
    const Int bit = Int{1} << begins.size();
    const std::string kind = string_member(item, "class_name");
    const Json& bounds = kind == "__slice__" ? member(item, "config") : item;
    const bool is_slice = bounds.contains("start");
    const bool is_index = !is_slice && !item.is_null() && kind != "__ellipsis__";
    begins.push_back(index_or(is_index ? item : member(bounds, "start"), 0));
    ends.push_back(is_index ? begins.back() + 1 : index_or(member(bounds, "stop"), 0));
    const Expr step = index_or(member(bounds, "step"), 1);
    require(step.is_constant(), "the step of a slice must be known at compile time");
    steps.push_back(step.ints()[0]);
    if (item.is_null()) masks.new_axes |= bit;
    if (kind == "__ellipsis__") masks.ellipsis |= bit;
    if (is_index) masks.shrunk_axes |= bit;
    if (is_slice && member(bounds, "start").is_null()) masks.open_begins |= bit;
    if (is_slice && member(bounds, "stop").is_null()) masks.open_ends |= bit;
  }
  const Expr x = first_operand(call);
  const StridedSlice resolved(call.scope(), x.shape(), begins, ends, steps, masks);
  return {reshape(resolved.subtensor().read(x), resolved.result())};
}

Exprs lower_strided_slice_operation(LayerCall& call) {
  const Expr begins = integer_operand(call, "begin");
  const Expr steps =
      call.has("strides") ? integer_operand(call, "strides") : filled(begins, begins.shape(), 1);
  tf::Attributes masks;
  for (const char* name :
       {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"})
    masks[name] = tf::of_int(call.integer(name, 0));
  return call.ops("StridedSlice",
                  {first_operand(call), begins, integer_operand(call, "end"), steps}, masks);
}

Exprs lower_slice_operation(LayerCall& call) {
  return call.ops("Slice", {first_operand(call), integer_operand(call, "begin start_indices #1"),
                            integer_operand(call, "size shape #2")});
}

/// As in NumPy, a negative index counts from the end.
Expr indices_into(LayerCall& call, const AlongAxis& along) {
  const Expr indices = integer_operand(call, "indices #1");
  return select(less(indices, 0), indices + along.x.shape()[along.axis], indices);
}

Exprs lower_take(LayerCall& call) {
  const AlongAxis along(call);
  return {gather(along.x, indices_into(call, along), along.axis)};
}

Exprs lower_take_along_axis(LayerCall& call) {
  const AlongAxis along(call);
  Expr indices = indices_into(call, along);
  if (!call.has("axis")) indices = flattened(indices);
  expect_rank(indices, along.x.rank(), "indices");
  const Expr rows = swapped(along.x, along.axis, -1);
  indices = swapped(indices, along.axis, -1);
  Dims outer = dims_of(rows, 0, -1);
  for (const auto [extent, other] : std::views::zip(outer, dims_of(indices, 0, -1))) {
    if (extent.is(1)) extent = other;
  }
  const auto spread = [&](Expr x) { return broadcast_to(x, joined(outer, dims_of(x, -1))); };
  return {swapped(gather_last(spread(rows), spread(indices)), along.axis, -1)};
}

Exprs lower_gather_operation(LayerCall& call) {
  const Int batch_dims = call.integer("batch_dims", 0);
  return call.ops("GatherV2",
                  {first_operand(call), integer_operand(call, "indices"),
                   integer_operand(call, "axis", batch_dims)},
                  {{"batch_dims", tf::of_int(batch_dims)}});
}

Exprs lower_gather_nd_operation(LayerCall& call) {
  call.expect_off("batch_dims");
  call.choice("bad_indices_policy", {"", "default", "error"});
  return call.ops("GatherNd", {first_operand(call), integer_operand(call, "indices")});
}

Exprs lower_one_hot_operation(LayerCall& call) {
  call.expect_off("sparse");
  const std::optional<DType> wanted = call.dtype("dtype");
  DType dtype = DType::F32;
  for (const char* key : {"off_value", "on_value"}) {
    if (call.has(key)) dtype = call.tensor(key).dtype();
  }
  const auto value = [&](std::string_view key, Int otherwise) {
    return cast(call.has(key) ? call.tensor(key) : size_scalar(call.graph(), otherwise),
                wanted.value_or(dtype));
  };
  return call.ops("OneHot",
                  {integer_operand(call, "#0"), integer_operand(call, "depth num_classes"),
                   value("on_value", 1), value("off_value", 0)},
                  {{"axis", tf::of_int(call.integer("axis", -1))}});
}

Exprs lower_sequence_mask(LayerCall& call) {
  const Expr lengths = with_axis(cast(first_operand(call), DType::I64), -1);
  const Expr places =
      call.op("Range", {size_scalar(call.graph(), 0), cast(call.tensor("maxlen"), DType::I64),
                        size_scalar(call.graph(), 1)});
  return {cast(less(places, lengths), call.dtype("dtype").value_or(DType::Bool))};
}

LayerLowering triangle(bool is_lower) {
  return [is_lower](LayerCall& call) -> Exprs {
    const Expr x = first_operand(call);
    require(x.rank() >= 2, "its input is not a matrix");
    const Expr diagonals =
        counting(call.graph(), x.shape().back()) - counting(call.graph(), x.shape().end()[-2], 1);
    const Int edge = call.integer("k", 0);
    return {select(is_lower ? less_equal(diagonals, edge) : less_equal(edge, diagonals), x, 0)};
  };
}

Exprs lower_band_part(LayerCall& call) {
  return call.ops("MatrixBandPart", {first_operand(call), integer_operand(call, "num_lower"),
                                     integer_operand(call, "num_upper")});
}

Exprs lower_diff(LayerCall& call) {
  Expr x = first_operand(call);
  const Int axis = dimension_of(call.integer("axis", -1), x.rank());
  check_unrolled(call.count("n", 1));
  for (Int left = call.count("n", 1); left > 0; --left) {
    const Dim count = x.shape()[axis] - 1;
    x = slice_along(x, axis, 1, count) - slice_along(x, axis, 0, count);
  }
  return {x};
}

}  // namespace

LayerFamily indexing_operations() {
  return {
      .title = "Indexing",
      .rows = {
          {.names = "ops.GetItem tf.__operators__.getitem",
           .lower = lower_subscript,
           .ignored = "var"},
          {.names = "tf.strided_slice", .lower = lower_strided_slice_operation, .ignored = "var"},
          {.names = "ops.Slice tf.slice", .lower = lower_slice_operation},
          {.names = "ops.Take", .lower = lower_take},
          {.names = "ops.TakeAlongAxis", .lower = lower_take_along_axis},
          {.names = "tf.gather", .lower = lower_gather_operation, .ignored = "validate_indices"},
          {.names = "tf.gather_nd", .lower = lower_gather_nd_operation},
          {.names = "ops.OneHot tf.one_hot", .lower = lower_one_hot_operation},
          {.names = "tf.sequence_mask", .lower = lower_sequence_mask},
          {.names = "ops.Tril", .lower = triangle(/*is_lower=*/true)},
          {.names = "ops.Triu", .lower = triangle(/*is_lower=*/false)},
          {.names = "tf.linalg.band_part", .lower = lower_band_part},
          {.names = "ops.Diff", .lower = lower_diff}}};
}

}  // namespace tfc::keras
