// Ops that join, repeat, permute and pad tensors.

#include <algorithm>

#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_transpose(NodeContext& node) {
  Ints order = node.known_ints(1);
  for (Int& dim : order) dim = dimension_of(dim, node.input(0).rank());
  return {transpose(node.input(0), order)};
}

Exprs lower_concat(NodeContext& node) {
  Exprs parts = node.inputs(0, 2);
  const Int position = node.op() == "Concat" ? 0 : node.input_count() - 1;
  parts.erase(parts.begin() + position);
  return {concat(parts, dimension_of(node.known_int(position), parts[0].rank()))};
}

Exprs lower_pack(NodeContext& node) {
  Exprs parts = node.inputs();
  const Shape each = parts[0].shape();
  const Int axis = dimension_of(node.integer("axis", 0), std::ssize(each) + 1);
  Shape shape = each;
  shape.insert(shape.begin() + axis, 1);
  for (Expr& part : parts) {
    require(part.shape() == each, "its inputs differ in shape");
    part = reshape(part, shape);
  }
  return {concat(parts, axis)};
}

Exprs lower_tile(NodeContext& node) {
  const Expr x = node.input(0);
  const Ints multiples = node.known_ints(1);
  require(std::ssize(multiples) == x.rank(), "it needs one multiple for each dimension");
  Shape once;
  Shape repeated;
  Shape merged;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    if (multiples[dim] != 1) {
      once.push_back(1);
      repeated.push_back(multiples[dim]);
    }
    if (multiples[dim] == 1 || x.shape()[dim] != 1) {
      once.push_back(x.shape()[dim]);
      repeated.push_back(x.shape()[dim]);
    }
    merged.push_back(multiples[dim] * x.shape()[dim]);
  }
  return {reshape(broadcast_to(reshape(x, once), repeated), merged)};
}

Exprs lower_fill(NodeContext& node) {
  return {broadcast_to(reshape(node.input(1), {}), node.known_ints(0))};
}

Exprs lower_filled_like(NodeContext& node) {
  return {broadcast_to(scalar_like(node.input(0), node.op() == "OnesLike" ? 1 : 0),
                       node.input(0).shape())};
}

Pad padding_of(NodeContext& node) {
  const Ints cells = node.known_ints(1);
  require(std::ssize(cells) == 2 * node.input(0).rank(),
          "it needs two paddings for each dimension");
  Pad op;
  if (node.op().starts_with("Mirror"))
    op.mode = node.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT" ? PadMode::Reflect
                                                                         : PadMode::Symmetric;
  for (std::size_t i = 0; i < cells.size(); ++i)
    (i % 2 == 0 ? op.before : op.after).push_back(cells[i]);
  return op;
}

Exprs lower_pad(NodeContext& node) {
  return {pad(node.input(0), padding_of(node),
              node.op() == "PadV2" ? std::optional(node.input(2)) : std::nullopt)};
}

/// Folds each margin back onto the cells that it mirrored.
Exprs lower_mirror_pad_gradient(NodeContext& node) {
  const Pad op = padding_of(node);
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
  return {to == node.input(0).dtype() ? node.input(0)
                                      : make(Bitcast{.dtype = to}, {node.input(0)})};
}

Exprs lower_one_hot(NodeContext& node) {
  const Expr indices = cast(node.input(0), DType::I64);
  const Int axis = dimension_of(node.integer("axis", -1), indices.rank() + 1);
  Shape shape = indices.shape();
  shape.insert(shape.begin() + axis, 1);
  Type classes{DType::I64, Shape(shape.size(), 1)};
  classes.shape[axis] = node.known_int(1);
  check_type(classes);
  return {
      select(equal(reshape(indices, shape), constant(node.graph(), classes, iota(classes.count()))),
             node.input(2), node.input(3))};
}

/// With known indices it is a gather from all its data. A later index overrides an earlier one.
Exprs lower_dynamic_stitch(NodeContext& node) {
  const Int parts = node.input_count() / 2;
  std::map<Int, Int> sources;
  Exprs rows;
  for (Int part = 0, row = 0; part < parts; ++part) {
    for (const Int index : node.known_ints(part)) sources[index] = row++;
    const Expr data = node.input(parts + part);
    require(data.rank() >= node.input(part).rank(), "its data do not fit its indices");
    Shape shape(data.shape().begin() + node.input(part).rank(), data.shape().end());
    shape.insert(shape.begin(), node.input(part).count());
    rows.push_back(reshape(data, shape));
  }
  Ints picks;
  for (const auto& [index, source] : sources) {
    require(index == std::ssize(picks), "its indices leave row {} undefined", picks.size());
    picks.push_back(source);
  }
  return {make(Gather{}, {concat(rows, 0),
                          constant(node.graph(), {DType::I64, {std::ssize(picks)}}, picks)})};
}

}  // namespace

OpFamily movement_ops() {
  return {"Joining and padding",
          {
              {{"Transpose", "ConjugateTranspose"}, lower_transpose},
              {{"Concat", "ConcatV2"}, lower_concat},
              {{"Pack"}, lower_pack},
              {{"Tile"}, lower_tile},
              {{"BroadcastTo"},
               [](NodeContext& node) {
                 return Exprs{broadcast_to(node.input(0), node.known_ints(1))};
               }},
              {{"Fill"}, lower_fill},
              {{"ZerosLike", "OnesLike"}, lower_filled_like},
              {{"Pad", "PadV2", "MirrorPad"}, lower_pad},
              {{"MirrorPadGrad"}, lower_mirror_pad_gradient},
              {{"Bitcast"}, lower_bitcast},
              {{"OneHot"}, lower_one_hot},
              {{"DynamicStitch"}, lower_dynamic_stitch, "constant indices"},
          }};
}

}  // namespace tfc::tf
