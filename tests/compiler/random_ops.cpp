#include "tests/compiler/random_ops.hpp"

#include <algorithm>
#include <cmath>

#include "support/failure.hpp"

namespace tfc::test {

Expr RandomOps::partner(Expr x) const {
  Exprs alike = values_;
  std::erase_if(alike, [&](Expr other) { return other.shape() != x.shape(); });
  if (!alike.empty() && chance(2)) return any(alike);
  Shape shape = x.shape().fixed();
  for (Int& extent : shape) extent = chance(&extent == &shape.back() ? 4 : 2) ? 1 : extent;
  if (chance(2)) shape.erase(shape.begin(), shape.end() - 1);
  return chance(3) ? g().input(shape) : g().weights(shape, 1);
}

Expr RandomOps::unary(Expr x) {
  if (chance(3))
    return g().op(any({"Log", "Log1p", "Sqrt", "Rsqrt", "Inv", "Acos", "Asin", "Atanh", "Lgamma",
                       "Digamma", "Erfinv", "Ndtri"}),
                  {positive(x)});
  if (chance(4))
    return g().op(any({"Exp", "Expm1", "Tan", "Sinh", "Cosh", "Square"}), {bounded(x)});
  return g().op(
      any({"Relu", "Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Sigmoid", "Tanh", "Softplus",
           "Softsign", "Abs", "Neg", "Sin", "Cos", "Atan", "Asinh", "Erf", "Erfc", "Snapshot"}),
      {x});
}

Expr RandomOps::binary(Expr x) {
  const Expr y = partner(x);
  if (chance(8))
    return g().op(any({"RealDiv", "DivNoNan", "Pow", "Atan2", "Igamma", "Igammac", "Xlogy"}),
                  {positive(x), positive(y)});
  if (chance(8))
    return g().op(any({"SigmoidGrad", "TanhGrad", "SqrtGrad", "RsqrtGrad", "InvGrad",
                       "SoftplusGrad", "SoftsignGrad"}),
                  {positive(x), positive(y)});
  if (chance(8)) return x * g().op("Sigmoid", {x});
  if (chance(3))
    return chance(2) ? x * (y.is_constant() ? y : bounded(y))
                     : g().op("SquaredDifference", {bounded(x), bounded(y)});
  return g().op(any({"AddV2", "AddV2", "Sub", "Maximum", "Minimum"}),
                chance(2) ? Exprs{x, y} : Exprs{y, x});
}

Expr RandomOps::jumping(Expr x) {
  const Expr sharp = exact(x);
  switch (between(0, 5)) {
    case 0:
      return x +
             g().op(any({"Floor", "Ceil", "Round", "Sign", "FakeQuantWithMinMaxArgs"}), {sharp});
    case 1:
      return g().op(any({"ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad"}),
                    {x, sharp});
    case 2:
      return x +
             cast(cast(g().op(any({"FloorMod", "Mod"}), {sharp, scalar_like(x, 2.5)}), DType::I32),
                  DType::F32);
    case 3: {
      const Exprs quantized =
          g().ops("QuantizeV2", {sharp, scalar_like(x, -1), scalar_like(x, 2)}, {{"T", DType::I8}});
      return x + g().op("Dequantize", quantized,
                        {{"mode", any({"MIN_COMBINED", "MIN_FIRST", "SCALED"})}});
    }
    default:
      return g().op(
          "SelectV2",
          {g().op(any({"Less", "GreaterEqual", "NotEqual"}), {sharp, exact(x)}), x, partner(x)});
  }
}

Ints RandomOps::over_space(Expr x, Int most) const {
  require(x.rank() >= 4, "not an image");
  Ints list(x.rank(), 1);
  std::generate(list.begin() + 1, list.end() - 1, [&] { return between(1, most); });
  return list;
}

Expr RandomOps::convolution(Expr x) {
  const bool is_flat = x.rank() == 4;
  const bool is_depthwise = is_flat && chance(4);
  const Ints sizes = over_space(x, chance(3) ? 1 : 4);
  Shape filter(sizes.begin() + 1, sizes.end() - 1);
  if (chance(3)) std::ranges::fill(filter, 3);
  const Int groups = !is_depthwise && x.shape().back().is_multiple_of(2) && chance(4) ? 2 : 1;
  filter.push_back(x.shape().back().fixed() / groups);
  const Int terms = tfc::product(filter) / (is_depthwise ? filter.back() : 1);
  const double size = 1 / std::sqrt(static_cast<double>(terms));
  filter.push_back(is_depthwise ? between(1, 5) / 4 + 1 : groups * between(1, 20));
  const Expr weights = chance(6) ? g().input(filter) * size : g().weights(filter, size);
  const Attributes window = {{"strides", over_space(x, chance(2) ? 1 : 3)},
                             {"dilations", over_space(x, chance(5) ? 2 : 1)},
                             {"padding", any({"SAME", "VALID"})}};
  const std::string name = is_depthwise ? "DepthwiseConv2dNative" : is_flat ? "Conv2D" : "Conv3D";
  const Expr y = g().op(name, {x, weights}, window);
  const std::string version = is_flat ? "" : "V2";
  if (chance(6))
    return g().op(name + "BackpropInput" + version, {g().ints(x.shape()), weights, bounded(y)},
                  window);
  if (!chance(8)) return chance(2) ? y : g().op("BiasAdd", {y, g().weights({y.shape().back()})});
  const Expr slopes = bounded(y);
  return (g().op(name + "BackpropFilter" + version, {x, g().ints(filter), slopes}, window) +
          reduce(g().op("BiasAddGrad", {slopes}), Reduction::Mean, {0})) /
         16;
}

Expr RandomOps::pooling(Expr x) {
  const std::string dimensions = x.rank() == 5 ? "3D" : "";
  const Attributes window = {{"ksize", over_space(x, 3)},
                             {"strides", over_space(x, 2)},
                             {"padding", any({"SAME", "VALID"})}};
  const Expr pooled = g().op(any({"MaxPool", "AvgPool"}) + dimensions, {x}, window);
  if (chance(6))
    return g().op("AvgPool" + dimensions + "Grad", {g().ints(x.shape()), pooled}, window);
  if (!chance(5)) return pooled;
  const Expr sharp = exact(x);
  const Expr largest = g().op("MaxPool" + dimensions, {sharp}, window);
  return x.rank() == 4 && chance(3)
             ? g().op("MaxPoolGradGrad", {sharp, largest, x}, window)
             : g().op("MaxPool" + dimensions + "Grad", {sharp, largest, pooled + largest}, window);
}

Expr RandomOps::normalization(Expr x) {
  const auto vector = [&] { return g().weights({x.shape().back()}) + 1; };
  const Attributes flags = {{"epsilon", 0.3}, {"is_training", between(0, 1)}};
  const Attributes lrn = {{"depth_radius", between(0, 3)}, {"alpha", 0.2}, {"beta", 0.75}};
  switch (between(0, 5)) {
    case 0: return g().op(any({"Softmax", "LogSoftmax"}), {x});
    case 1:
      return chance(2) ? g().op("LRN", {x}, lrn)
                       : g().op("LRNGrad", {exact(x), x, g().op("LRN", {x}, lrn)}, lrn);
    case 2:
      return g().op("FusedBatchNormGrad", {exact(x), bounded(x), vector(), vector(), vector()},
                    flags);
    case 3: {
      // Layer, instance or group norm.
      Ints axes = chance(2) ? Ints{x.rank() - 1} : iota(x.rank());
      if (axes.size() > 1) axes.erase(axes.begin() + between(1, x.rank() - 1));
      std::erase(axes, 0);
      const Expr centred = x - reduce(x, Reduction::Mean, axes);
      return centred * g().op("Rsqrt", {reduce(centred * centred, Reduction::Mean, axes) + 0.3}) *
             vector();
    }
    default: return g().op("FusedBatchNormV3", {x, vector(), vector(), vector(), vector()}, flags);
  }
}

Expr RandomOps::product(Expr x) {
  const Int depth = x.shape().back().fixed();
  const double size = 1 / std::sqrt(static_cast<double>(depth));
  const auto project = [&](Int width) {
    return g().op("BatchMatMulV2", {x, g().weights({depth, width}, size)}) + g().weights({width});
  };
  const Int width = between(1, 40);
  if (chance(2)) return project(width);
  const Expr scores = g().op("BatchMatMulV2", {project(width), project(width)}, {{"adj_y", 1}}) *
                      (0.5 / static_cast<double>(width));
  return g().op("BatchMatMulV2",
                {g().op("Softmax", {bounded(scores)}), chance(2) ? x : project(between(1, 9))});
}

Expr RandomOps::resizing(Expr x) {
  const Expr source = chance(3) ? cast(cast(exact(x) * 4 + 20, DType::U8), DType::F32) : x;
  const Exprs operands = {source, g().ints({between(1, 12), between(1, 12)})};
  const Attributes sampling = {{any({"align_corners", "half_pixel_centers"}), between(0, 1)}};
  const Expr resized =
      chance(4) ? g().op("ResizeArea", operands)
                : g().op(any({"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"}),
                         operands, sampling);
  return resized / (source == x ? 1 : 20);
}

Expr RandomOps::reduction(Expr x) {
  if (chance(6)) {
    const Exprs operands = {exact(x), g().integer(chance(2) ? -1 : 1)};
    return cast(g().op(any({"ArgMax", "ArgMin"}), operands), DType::F32) / 16;
  }
  const Expr axes = g().ints(chance(2) ? Ints{1, between(-2, -1)} : Ints{between(0, x.rank() - 1)});
  const Attributes keeps = {{"keep_dims", between(0, 1)}};
  if (chance(3)) return bounded(g().op(any({"Sum", "Prod"}), {bounded(x), axes}, keeps) / 8);
  return g().op(any({"Mean", "Mean", "Max", "Min"}), {x, axes}, keeps);
}

Expr RandomOps::view(Expr x) {
  Ints order = iota(x.rank());
  std::ranges::shuffle(order, g().generator());
  Shape merged = x.shape().fixed();
  const Int dim = between(1, x.rank() - 1);
  merged[dim - 1] *= merged[dim];
  merged.erase(merged.begin() + dim);
  switch (between(0, 5)) {
    case 0: return reshape(x, merged);
    case 1: return g().op("ExpandDims", {x, g().integer(dim)});
    case 2:
      return g().op(any({"DepthToSpace", "SpaceToDepth"}), {x},
                    {{"block_size", 2}, {"data_format", any({"NHWC", "NCHW"})}});
    case 3: return transpose(binary(transpose(x, order)), inverse_permutation(order));
    default: return transpose(x, order);
  }
}

Expr RandomOps::joining(Expr x) {
  const Int axis = chance(2) ? x.rank() - 1 : between(0, x.rank() - 1);
  Ints cells(2 * x.rank());
  std::generate(cells.begin() + (chance(2) ? 2 : 0), cells.end() - (chance(2) ? 2 : 0),
                [&] { return between(0, 2); });
  const Expr paddings = reshape(g().ints(cells), {x.rank(), 2});
  const Attributes mirror = {{"mode", any({"REFLECT", "SYMMETRIC"})}};
  Ints multiples(x.rank(), 1);
  multiples[axis] = 2;
  switch (between(0, 7)) {
    case 0: return g().op("Pad", {x, paddings});
    case 1: return g().op(any({"MirrorPad", "MirrorPadGrad"}), {x, paddings}, mirror);
    case 2: return g().op("Tile", {x, g().ints(multiples)});
    case 3:
      return g().op(any({"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"}),
                    {x, g().ints({between(1, 9), between(1, 9)})});
    case 4: return concat({x, unary(x), broadcast_to(partner(x), x.shape())}, axis);
    default: return concat({any(values_), x}, axis);
  }
}

Expr RandomOps::slicing(Expr x) {
  const Int axis = chance(2) ? x.rank() - 1 : between(0, x.rank() - 1);
  std::array<Ints, 3> bounds;
  for (const Int extent : x.shape().fixed()) {
    bounds[0].push_back(between(-extent, extent - 1));
    bounds[1].push_back(between(-extent, extent));
    bounds[2].push_back(any(Ints{1, 1, 1, 2, -1}));
  }
  const Attributes masks = {
      {"begin_mask", between(0, 31) | between(0, 31)},
      {"end_mask", between(0, 31) | between(0, 31)}};  // NOLINT(misc-redundant-expression)
  const Expr part = g().op(
      "StridedSlice", {x, g().ints(bounds[0]), g().ints(bounds[1]), g().ints(bounds[2])}, masks);
  switch (between(0, 5)) {
    case 0: return g().op("ReverseV2", {x, g().ints({axis})});
    case 1:
      return g().op("GatherV2", {x, g().ints({x.shape()[axis] - 1, 0, 0}), g().integer(axis)});
    case 2:
      return g().op("StridedSliceGrad",
                    {g().ints(x.shape()), g().ints(bounds[0]), g().ints(bounds[1]),
                     g().ints(bounds[2]), part},
                    masks);
    case 3: return part;
    default:
      return any(g().ops("SplitV", {x, g().ints({any(Ints{1, 8, 16}), -1}), g().integer(axis)},
                         {{"num_split", 2}}));
  }
}

}  // namespace tfc::test
