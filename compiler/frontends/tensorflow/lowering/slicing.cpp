// Ops that take parts of a tensor.

#include <algorithm>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/split.hpp"
#include "compiler/build/layers/strided_slice.hpp"
#include "compiler/build/layers/subtensor.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// The node's inputs 1 to 3 are the bounds.
StridedSlice strided_slice_of(NodeContext& node, const Dims& shape) {
  const Exprs begins = elements_of(node.input(1));
  const Exprs ends = elements_of(node.input(2));
  return {node.scope(),
          shape,
          begins,
          ends,
          node.known_ints(3),
          SliceMasks{.ellipsis = node.integer("ellipsis_mask", 0),
                     .new_axes = node.integer("new_axis_mask", 0),
                     .open_begins = node.integer("begin_mask", 0),
                     .open_ends = node.integer("end_mask", 0),
                     .shrunk_axes = node.integer("shrink_axis_mask", 0)}};
}

Exprs lower_strided_slice(NodeContext& node) {
  const StridedSlice resolved = strided_slice_of(node, node.input(0).shape());
  return {reshape(resolved.subtensor().read(node.input(0)), resolved.result())};
}

Exprs lower_strided_slice_update(NodeContext& node) {
  const Expr x = node.input(0);
  const Expr value = node.input(4);
  const StridedSlice resolved = strided_slice_of(node, x.shape());
  // For an empty slice, TensorFlow takes a value of any shape.
  if (std::ranges::contains(resolved.result(), Dim(0))) return {x};
  return {resolved.subtensor().write(x, broadcast_to(value, resolved.result()))};
}

Exprs lower_strided_slice_gradient(NodeContext& node) {
  const Dims shape = node.sizes(0);
  check_type({node.input(4).dtype(), shape});
  const Subtensor subtensor = strided_slice_of(node, shape).subtensor();
  const Slice& part = subtensor.part();
  const Expr gradient = reshape(node.input(4), part.shape);
  if (gradient.count().is(0)) return {filled(gradient, shape, 0)};
  if (subtensor.moves() || shape.varies() || Op(part).sizes().varies())
    return {subtensor.write(filled(gradient, shape, 0), gradient)};
  Pad op;
  Ints backwards;
  for (Int dim = 0; dim < gradient.rank(); ++dim) {
    const Dim last = part.start[dim] + (part.shape[dim] - 1) * part.step[dim];
    op.before.push_back(least_of(part.start[dim], last));
    op.after.push_back(shape[dim] - 1 - greatest_of(part.start[dim], last));
    op.interior.push_back(std::abs(part.step[dim].fixed()) - 1);
    if (part.step[dim].fixed() < 0) backwards.push_back(dim);
  }
  return {pad(reversed(gradient, backwards), op)};
}

Exprs lower_slice(NodeContext& node) {
  const Expr x = node.input(0);
  const Exprs starts = elements_of(node.input(1));
  const Exprs sizes = elements_of(node.input(2));
  require(std::ssize(starts) == x.rank() && std::ssize(sizes) == x.rank(),
          "it needs a begin and a size for each dimension");
  Subtensor subtensor(x.shape());
  for (Int dim = 0; dim < x.rank(); ++dim) {
    const Expr rest = subtensor.extent() - starts[dim];
    const bool may_be_open =
        range_of(node.scope(), sizes[dim]).least < 0 && sizes[dim].as<Sizes>() == nullptr;
    const Expr count = sizes[dim].scalar() == -1 ? rest
                       : may_be_open && !sizes[dim].is_constant()
                           ? select(equal(sizes[dim], -1), rest, sizes[dim])
                           : sizes[dim];
    subtensor.add(starts[dim], count.is_constant()
                                   ? size_in(count).value()
                                   : size_up_to(node.scope(), count, subtensor.extent(),
                                                text("the slice lies outside dimension {}", dim)));
  }
  return {subtensor.read(x)};
}

/// XLA moves a slice that would reach past an edge back inside.
Subtensor subtensor_inside(Expr x, Expr starts, const Dims& sizes) {
  const Exprs firsts = elements_of(starts);
  require(std::ssize(firsts) == x.rank() && std::ssize(sizes) == x.rank(),
          "it needs a start and a size for each dimension");
  Subtensor subtensor(x.shape());
  for (Int dim = 0; dim < x.rank(); ++dim) {
    const Dim slack = subtensor.extent() - sizes[dim];
    check_at_most(x.graph(), 0, slack, text("the slice lies outside dimension {}", dim));
    subtensor.add(slack.is(0) ? size_scalar(x.graph(), 0) : clamped(firsts[dim], 0, slack),
                  sizes[dim]);
  }
  return subtensor;
}

Exprs lower_dynamic_slice(NodeContext& node) {
  return {subtensor_inside(node.input(0), node.input(1), node.sizes(2)).read(node.input(0))};
}

Exprs lower_dynamic_update(NodeContext& node) {
  return {subtensor_inside(node.input(0), node.input(2), node.input(1).shape())
              .write(node.input(0), node.input(1))};
}

constexpr Interval kParts{.begin = 1, .end = Int{1} << 20};

Exprs lower_split(NodeContext& node) {
  const Expr x = node.input(1);
  const Int axis = dimension_of(node.known_int(0), x.rank());
  const Int count = node.integer("num_split");
  require(kParts.contains(count), "num_split {} is out of range", count);
  return split_along(x, axis, Dims(count, x.shape()[axis] / count));
}

/// The sizes of SplitV's parts, of which a run may leave one open.
Dims sizes_of_parts(NodeContext& node, Dim extent) {
  const std::string misfit = misfit_of_parts(extent);
  if (!node.may_leave_open(1)) return node.sizes(1, extent, misfit);
  const Exprs given = elements_of(node.input(1));
  Expr rest = size_scalar(node.graph(), extent);
  for (const Expr size : given) rest = rest - maximum(size, 0);
  Dims sizes;
  for (const Expr size : given)
    sizes.push_back(
        size_up_to(node.scope(), unless_open(node.scope(), size, rest), extent, misfit));
  return sizes;
}

Exprs lower_split_v(NodeContext& node) {
  const Expr x = node.input(0);
  const Int axis = dimension_of(node.known_int(2), x.rank());
  const Dim extent = x.shape()[axis];
  Dims sizes = sizes_of_parts(node, extent);
  require(node.integer("num_split") == std::ssize(sizes), "num_split does not fit its sizes");
  if (const auto open = std::ranges::find(sizes, Dim(-1)); open != sizes.end())
    *open = greatest_of(extent - total_size(sizes) - 1, 0);
  return split_along(x, axis, sizes);
}

Exprs lower_unpack(NodeContext& node) {
  Dims shape = node.input(0).shape();
  const Int axis = dimension_of(node.integer("axis", 0), std::ssize(shape));
  const Int count = node.integer("num");
  require(may_equal(count, shape[axis]), "num does not fit an extent of {}",
          to_string(shape[axis]));
  require(count < kParts.end, "num {} is out of range", count);
  Exprs parts = split_along(node.input(0), axis, Ints(count, 1));
  shape.erase(shape.begin() + axis);
  for (Expr& part : parts) part = reshape(part, shape);
  return parts;
}

Exprs lower_reverse(NodeContext& node) {
  Ints dims = node.known_ints(1);
  for (Int& dim : dims) dim = dimension_of(dim, node.input(0).rank());
  return {reversed(node.input(0), dims)};
}

Exprs lower_reverse_by_flags(NodeContext& node) {
  const Ints flags = node.known(1).ints();
  require(std::ssize(flags) == node.input(0).rank(), "it needs a flag for each dimension");
  Ints dims = iota(std::ssize(flags));
  std::erase_if(dims, [&](Int dim) { return flags[dim] == 0; });
  return {reversed(node.input(0), dims)};
}

Exprs lower_roll(NodeContext& node) {
  Expr x = node.input(0);
  const Exprs shifts = elements_of(node.input(1));
  const Ints axes = node.known_ints(2);
  require(shifts.size() == axes.size(), "it needs a shift for each axis");
  for (std::size_t i = 0; i < axes.size() && !x.is_empty(); ++i) {
    const Int axis = dimension_of(axes[i], x.rank());
    const Dim extent = x.shape()[axis];
    const auto wrapped = [&](Expr index) {
      return binary(Function::FloorMod, index, greatest_of(extent, 1));
    };
    if (!shifts[i].is_constant() || extent.varies()) {
      x = gather(x, wrapped(counting(node.graph(), extent) - wrapped(shifts[i])), axis);
    } else if (const Int shift = wrapped(shifts[i]).ints()[0]; shift > 0) {
      x = concat(
          {slice_along(x, axis, extent - shift, shift), slice_along(x, axis, 0, extent - shift)},
          axis);
    }
  }
  return {x};
}

}  // namespace

OpFamily slicing_ops() {
  std::vector<OpRow> rows = {
      {{"Slice"}, lower_slice, {.ignored = "Index", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"StridedSlice"},
       lower_strided_slice,
       {.ignored = "Index", .input_dtypes = "T", .result_dtypes = "T", .note = "constant strides"}},
      {{"TensorStridedSliceUpdate"}, lower_strided_slice_update, {.ignored = "Index"}},
      {{"StridedSliceGrad"}, lower_strided_slice_gradient, {.ignored = "Index"}},
      {{"XlaDynamicSlice"}, lower_dynamic_slice, {.ignored = "Tindices"}},
      {{"XlaDynamicUpdateSlice"}, lower_dynamic_update, {.ignored = "Tindices"}},
      {{"Split"}, lower_split, {.list_length = "num_split"}},
      {{"SplitV"}, lower_split_v, {.list_length = "num_split", .ignored = "Tlen"}},
      {{"Unpack"}, lower_unpack, {.list_length = "num", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"ReverseV2"}, lower_reverse, {.ignored = "Tidx"}},
      {{"Reverse"}, lower_reverse_by_flags},
      {{"Roll"}, lower_roll, {.ignored = "Taxis Tshift"}},
  };
  return {.title = "Slicing", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
