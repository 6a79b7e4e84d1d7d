// Ops that join, repeat, permute and pad tensors.

#include <algorithm>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/repetition.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_transpose(NodeContext& node) {
  Ints order = node.known_ints(1);
  for (Int& dim : order) dim = dimension_of(dim, node.input(0).rank());
  return {transpose(node.op() == "Transpose" ? node.input(0) : conjugate(node.input(0)), order)};
}

Exprs lower_concat(NodeContext& node) {
  Exprs parts = node.inputs(0, 2);
  const Int position = node.op() == "Concat" ? 0 : node.input_count() - 1;
  parts.erase(parts.begin() + position);
  return {concat(parts, dimension_of(node.known_int(position), parts[0].rank()))};
}

Exprs lower_pack(NodeContext& node) {
  Exprs parts = of_one_shape(node.inputs(), "its inputs differ in shape");
  const Int axis = dimension_of(node.integer("axis", 0), parts[0].rank() + 1);
  const Shape shape = joined(joined(dims_of(parts[0], 0, axis), {1}), dims_of(parts[0], axis));
  for (Expr& part : parts) part = reshape(part, shape);
  return {concat(parts, axis)};
}

Exprs lower_tile(NodeContext& node) {
  const Expr x = node.input(0);
  return {tile(x, node.sizes(1))};
}

Exprs lower_one_hot(NodeContext& node) {
  const Size depth = node.size(1);
  const Expr is_hot = one_hot_flags(node.input(0), depth, node.integer("axis", -1));
  return {select(is_hot, reshape(node.input(2), {}), reshape(node.input(3), {}))};
}

Exprs lower_fill(NodeContext& node) {
  return {broadcast_to(reshape(node.input(1), {}), node.sizes(0))};
}

Exprs lower_filled_like(NodeContext& node) {
  return {filled(node.input(0), node.input(0).shape(), node.op() == "OnesLike" ? 1 : 0)};
}

Exprs lower_pad(NodeContext& node) {
  return {pad(node.input(0), padding_at(node, 1, node.input(0).rank()),
              node.op() == "PadV2" ? std::optional(node.input(2)) : std::nullopt)};
}

/// Folds each margin back onto the cells that it mirrored.
Exprs lower_mirror_pad_gradient(NodeContext& node) {
  const Pad op = padding_at(node, 1, node.input(0).rank());
  expect_fixed(joined(op.before, op.after), "its padding");
  const Int edge = op.mode == PadMode::Reflect ? 1 : 0;
  Expr gradient = node.input(0);
  for (Int dim = 0; dim < gradient.rank(); ++dim) {
    const Int padded = gradient.shape()[dim];
    const Int extent = padded - op.before[dim] - op.after[dim];
    Expr sum = slice_along(gradient, dim, op.before[dim], extent);
    const auto add_margin = [&](Int last, Int count, Int destination) {
      if (count == 0) return;
      Pad place{.before = Ints(sum.rank()), .after = Ints(sum.rank())};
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
  return {
      "Joining and padding",
      all_following_sizes(
          {
              {{"Transpose", "ConjugateTranspose"}, lower_transpose},
              {{"Concat", "ConcatV2"}, lower_concat},
              {{"Pack"}, lower_pack},
              {{"Tile"}, lower_tile},
              {{"BroadcastTo"},
               [](NodeContext& node) { return Exprs{broadcast_to(node.input(0), node.sizes(1))}; }},
              {{"Fill"}, lower_fill},
              {{"ZerosLike", "OnesLike"}, lower_filled_like},
              {{"Pad", "PadV2", "MirrorPad"}, lower_pad},
              {{"MirrorPadGrad"}, lower_mirror_pad_gradient},
              {{"Bitcast"}, lower_bitcast},
              {{"OneHot"}, lower_one_hot},
          },
          {"MirrorPadGrad"})};
}

}  // namespace tfc::tf
