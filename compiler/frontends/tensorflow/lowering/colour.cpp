// Colour spaces and colour adjustments.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// Float16 images are worked on in float32.
Expr colours_of(NodeContext& node) {
  const Expr x = node.input(0);
  require(is_float(x.dtype()), "its images must hold floats");
  return x.dtype() == DType::F64 ? x : cast(x, DType::F32);
}

std::array<Expr, 3> channels_of(Expr x) {
  x = conformed(x, joined(dims_of(x, 0, -1), {3}), "its images must have 3 channels");
  return {channel(x, 0), channel(x, 1), channel(x, 2)};
}

Expr amount(NodeContext& node) {
  return reshape(cast(node.input(1), colours_of(node).dtype()), {});
}

/// The red, green and blue of a hue at full saturation and value.
Expr pure_colour(Expr hue) {
  const auto distance = [&](double sixths) { return apply(Function::Abs, {hue * 6 - sixths}); };
  return clamped(concat({distance(3) - 1, 2 - distance(2), 2 - distance(4)}, hue.rank() - 1), 0, 1);
}

struct Colour {
  /// In turns, from 0 to 1.
  Expr hue;
  /// The greatest channel, and its lead over the least.
  Expr value;
  Expr chroma;

  static Colour of_rgb(Expr x) {
    const auto [red, green, blue] = channels_of(x);
    return of_rgb(x, maximum(maximum(red, green), blue), minimum(minimum(red, green), blue));
  }

  /// With the greatest and the least channel of `x`.
  static Colour of_rgb(Expr x, Expr value, Expr least) {
    const auto [red, green, blue] = channels_of(x);
    const Expr chroma = value - least;
    const Expr sixths =
        select(equal(red, value), (green - blue) / chroma,
               select(equal(green, value), (blue - red) / chroma + 2, (red - green) / chroma + 4));
    const Expr hue = select(less(0, chroma), sixths / 6, 0);
    return {.hue = select(less(hue, 0), hue + 1, hue), .value = value, .chroma = chroma};
  }

  Expr saturation() const { return select(less(0, value), chroma / value, 0); }

  Expr rgb() const { return value - chroma * (1 - pure_colour(hue)); }
};

Expr rgb_to_hsv(NodeContext& node) {
  // As in TensorFlow, the later channel wins where either is NaN.
  const auto greater = [](Expr a, Expr b) { return select(less(b, a), a, b); };
  const auto lesser = [](Expr a, Expr b) { return select(less(a, b), a, b); };
  const Expr x = colours_of(node);
  const auto [red, green, blue] = channels_of(x);
  const Colour colour =
      Colour::of_rgb(x, greater(greater(red, green), blue), lesser(lesser(red, green), blue));
  return concat({colour.hue, colour.saturation(), colour.value}, colour.hue.rank() - 1);
}

Expr hsv_to_rgb(NodeContext& node) {
  const auto [hue, saturation, value] = channels_of(colours_of(node));
  // TensorFlow's order of operations, which decides what becomes of an infinity.
  return (1 - saturation + saturation * pure_colour(hue)) * value;
}

Expr adjust_hue(NodeContext& node) {
  Colour colour = Colour::of_rgb(colours_of(node));
  const Expr turned = colour.hue + amount(node);
  colour.hue = turned - apply(Function::Floor, {turned});
  return colour.rgb();
}

Expr adjust_saturation(NodeContext& node) {
  Colour colour = Colour::of_rgb(colours_of(node));
  colour.chroma = clamped(colour.saturation() * amount(node), 0, 1) * colour.value;
  return colour.rgb();
}

Expr adjust_contrast(NodeContext& node) {
  const Expr x = colours_of(node);
  require(x.rank() >= 3, "its images must have at least 3 dimensions");
  const Expr mean = reduce(x, Reduction::Mean, {x.rank() - 3, x.rank() - 2});
  return (x - mean) * amount(node) + mean;
}

Lowering as(Expr (*formula)(NodeContext&)) {
  return [formula](NodeContext& node) -> Exprs {
    return {cast(formula(node), node.input(0).dtype())};
  };
}

}  // namespace

OpFamily colour_ops() {
  std::vector<OpRow> rows = {
      {{"RGBToHSV"}, as(rgb_to_hsv)},
      {{"HSVToRGB"}, as(hsv_to_rgb)},
      {{"AdjustHue"}, as(adjust_hue)},
      {{"AdjustSaturation"}, as(adjust_saturation)},
      {{"AdjustContrastv2"}, as(adjust_contrast)},
  };
  return {.title = "Colour", .rows = all_following_sizes(std::move(rows)), .input_dtypes = "T"};
}

}  // namespace tfc::tf
