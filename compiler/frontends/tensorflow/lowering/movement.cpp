// Ops that join, repeat, permute and pad tensors.

#include <algorithm>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/repetition.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Expr unchanged(Expr x) { return x; }

Exprs lower_transpose(NodeContext& node, Expr (*of_elements)(Expr)) {
  Ints order = node.known_ints(1);
  for (Int& dim : order) dim = dimension_of(dim, node.input(0).rank());
  return {transpose(of_elements(node.input(0)), order)};
}

Exprs lower_concat(NodeContext& node, Version version) {
  Exprs parts = node.inputs(0, 2);
  const Int position = version == kV1 ? 0 : node.input_count() - 1;
  parts.erase(parts.begin() + position);
  return {concat(parts, dimension_of(node.known_int(position), parts[0].rank()))};
}

Exprs lower_pack(NodeContext& node) {
  Exprs parts = of_one_shape(node.inputs(), "its inputs differ in shape");
  const Int axis = dimension_of(node.integer("axis", 0), parts[0].rank() + 1);
  const Dims shape = joined(joined(dims_of(parts[0], 0, axis), {1}), dims_of(parts[0], axis));
  for (Expr& part : parts) part = reshape(part, shape);
  return {concat(parts, axis)};
}

Exprs lower_tile(NodeContext& node) {
  const Expr x = node.input(0);
  return {tile(x, node.sizes(1))};
}

Exprs lower_one_hot(NodeContext& node) {
  const Dim depth = node.size(1);
  const Expr is_hot = one_hot_flags(node.input(0), depth, node.integer("axis", -1));
  return {select(is_hot, reshape(node.input(2), {}), reshape(node.input(3), {}))};
}

Exprs lower_fill(NodeContext& node) {
  return {broadcast_to(reshape(node.input(1), {}), node.sizes(0))};
}

Exprs lower_filled_like(NodeContext& node, double value) {
  return {filled(node.input(0), node.input(0).shape(), value)};
}

Exprs lower_pad(NodeContext& node, Version version) {
  return {pad(node.input(0), padding_at(node, 1, node.input(0).rank()),
              version == kV2 ? std::optional(node.input(2)) : std::nullopt)};
}

Exprs lower_mirror_pad(NodeContext& node) {
  return {pad(node.input(0), mirrored_padding_at(node, 1, node.input(0).rank()))};
}

/// Folds each margin back onto the cells that it mirrored.
Exprs lower_mirror_pad_gradient(NodeContext& node) {
  const Pad op = mirrored_padding_at(node, 1, node.input(0).rank());
  expect_fixed(joined(op.before, op.after), "its padding");
  const Int edge = op.mode == PadMode::Reflect ? 1 : 0;
  Expr gradient = node.input(0);
  for (Int dim = 0; dim < gradient.rank(); ++dim) {
    const Dim padded = gradient.shape()[dim];
    const Dim extent = padded - op.before[dim] - op.after[dim];
    Expr sum = slice_along(gradient, dim, op.before[dim], extent);
    const auto add_margin = [&](Dim last, Dim count, Dim destination) {
      if (count.is(0)) return;
      Pad place{.before = Dims(sum.rank()), .after = Dims(sum.rank())};
      place.before[dim] = destination;
      place.after[dim] = extent - destination - count;
      sum = sum + pad(slice_along(gradient, dim, last, count, -1), place);
    };
    add_margin(op.before[dim] - 1, op.before[dim], edge);
    add_margin(padded - 1, op.after[dim], extent - edge - op.after[dim]);
    gradient = sum;
  }
  return {gradient};
}

Exprs lower_bitcast(NodeContext& node) {
  const DType to = node.dtype("type");
  const Expr x = node.input(0);
  if (size_of(to) > size_of(x.dtype())) expect_fixed(dims_of(x, -1), "its last dimension");
  return {to == x.dtype() ? x : make(Bitcast{.dtype = to}, {x})};
}

}  // namespace

OpFamily movement_ops() {
  std::vector<OpRow> rows = {
      {{"Transpose"},
       with(lower_transpose, unchanged),
       {.ignored = "Tperm", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"ConjugateTranspose"}, with(lower_transpose, conjugate), {.ignored = "Tperm"}},
      {{"Concat"}, with(lower_concat, kV1), {.ignored = "N"}},
      {{"ConcatV2"},
       with(lower_concat, kV2),
       {.ignored = "N Tidx", .input_dtypes = "T ... Tidx", .result_dtypes = "T"}},
      {{"Pack"}, lower_pack, {.ignored = "N", .input_dtypes = "T ...", .result_dtypes = "T"}},
      {{"Tile"}, lower_tile, {.ignored = "Tmultiples", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"BroadcastTo"},
       [](NodeContext& node) { return Exprs{broadcast_to(node.input(0), node.sizes(1))}; },
       {.ignored = "Tidx"}},
      {{"Fill"}, lower_fill, {.ignored = "index_type"}},
      {{"ZerosLike"}, with(lower_filled_like, 0.0)},
      {{"OnesLike"}, with(lower_filled_like, 1.0)},
      {{"Pad"},
       with(lower_pad, kV1),
       {.ignored = "Tpaddings", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"PadV2"},
       with(lower_pad, kV2),
       {.ignored = "Tpaddings", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"MirrorPad"},
       lower_mirror_pad,
       {.ignored = "Tpaddings", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"MirrorPadGrad"}, lower_mirror_pad_gradient, {.ignored = "Tpaddings"}},
      {{"Bitcast"}, lower_bitcast},
      {{"OneHot"}, lower_one_hot, {.ignored = "TI", .input_dtypes = "TI"}},
  };
  return {.title = "Joining and padding",
          .rows = all_following_sizes(std::move(rows), {"MirrorPadGrad"})};
}

}  // namespace tfc::tf
