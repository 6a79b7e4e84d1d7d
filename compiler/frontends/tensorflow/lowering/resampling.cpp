// Images read between their pixels: filtered resizing, crops and projective transforms.
// Positions are rounded as in TensorFlow's float arithmetic, since that decides which pixel is
// read.

#include <algorithm>
#include <limits>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/image_sampler.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "kernels/contract/resize_filters.hpp"

namespace tfc::tf {
namespace {

using enum Function;

Expr image_of(NodeContext& node) {
  expect_rank(node.input(0), 4, "images");
  const Dims& shape = node.input(0).shape();
  check_at_most(node.graph(), 1, least_of(shape[1], shape[2]), "its images are empty");
  return node.input(0);
}

Dims size_at(NodeContext& node, Int index) {
  const Dims size = node.sizes(index);
  check_at_most(node.graph(), 1, size.size() == 2 ? least_of(size[0], size[1]) : Dim(0),
                "it needs a positive height and width");
  for (const Dim extent : size) check_table_size(extent.most());
  return size;
}

bool has_fixed_sizes(const Resize& op, Expr x) {
  return !Dims{op.height, op.width, x.shape()[1], x.shape()[2]}.varies();
}

Exprs lower_resize_area(NodeContext& node) {
  const Expr x = cast(image_of(node), DType::F32);
  const Dims size = size_at(node, 1);
  const Resize op{
      .interpolation = Interpolation::Area,
      .sampling = node.flag("align_corners") ? Sampling::AlignCorners : Sampling::Asymmetric,
      .height = size[0],
      .width = size[1]};
  return {has_fixed_sizes(op, x) ? make(resizing::taps_of(op, x.shape().most()), {x})
                                 : make(op, {x})};
}

Interpolation filter_of(NodeContext& node) {
  using enum Interpolation;
  const std::map<std::string, Interpolation> filters = {{"box", Box},
                                                        {"triangle", Triangle},
                                                        {"gaussian", Gaussian},
                                                        {"lanczos1", Lanczos1},
                                                        {"lanczos3", Lanczos3},
                                                        {"lanczos5", Lanczos5},
                                                        {"keyscubic", KeysCubic},
                                                        {"mitchellcubic", MitchellCubic}};
  return filters.at(node.choice("kernel_type", {"lanczos3", "lanczos1", "lanczos5", "gaussian",
                                                "box", "triangle", "keyscubic", "mitchellcubic"}));
}

/// Whether the float32 vector `x` is known to hold these sizes.
bool holds_sizes(Expr x, const Dims& sizes) {
  if (x.is_constant()) return !sizes.varies() && std::ranges::equal(x.doubles(), sizes.fixed());
  return x.is(Cast) && sizes_in(x.operand(0)) == sizes;
}

Exprs lower_scale_and_translate(NodeContext& node) {
  const Expr x = cast(image_of(node), DType::F32);
  const Dims size = size_at(node, 1);
  const Resize op{
      .interpolation = filter_of(node),
      .sampling = node.flag("antialias", true) ? Sampling::Antialiased : Sampling::HalfPixel,
      .height = size[0],
      .width = size[1]};
  const auto pair_at = [&](Int index) {
    const std::vector<double> values = reshape(node.known(index), {2}).doubles();
    return std::array{static_cast<float>(values[0]), static_cast<float>(values[1])};
  };
  const std::array shifts = pair_at(3);
  if (has_fixed_sizes(op, x))
    return {make(resizing::taps_of(op, x.shape().most(), pair_at(2), shifts), {x})};
  const Expr scales = node.input(2);
  const bool fills_result = shifts == std::array{0.0F, 0.0F} && scales.is(Div) &&
                            holds_sizes(scales.operand(0), size) &&
                            holds_sizes(scales.operand(1), dims_of(x, 1, 3));
  if (!fills_result)
    expect_fixed(
        joined(dims_of(x, 1, 3), size),
        "with a scale or a translation of its own, the size of its images or of its result");
  return {make(op, {x})};
}

Exprs lower_crop_and_resize(NodeContext& node) {
  const Expr images = image_of(node);
  const Dim count = node.input(2).count();
  const std::string misfit = "it needs four float32 coordinates and an index for each box";
  require(node.input(1).dtype() == DType::F32, "{}", misfit);
  const Expr boxes = reshape(conformed(node.input(1), {count, 4}, misfit), {count, 1, 1, 4});
  const auto extent = [&](Int dim) { return images.shape()[dim]; };
  const ImageSampler sampler{.images = images,
                             .numbers = reshape(cast(node.input(2), DType::I64), {count, 1, 1, 1})};
  check_all(is_within(sampler.numbers, 0, extent(0) - 1),
            text("a box's index is not in [0, {})", to_string(extent(0))));
  check_all(apply(IsFinite, {boxes}), "a box has a coordinate that is not finite");
  const Dims size = size_at(node, 3);
  const auto positions = [&](Int axis) {
    const Expr last = size_scalar(node.graph(), extent(axis + 1) - 1, DType::F32);
    const Expr begin = channel(boxes, axis);
    const Expr end = channel(boxes, axis + 2);
    const Dim steps = size[axis] - 1;
    const Expr middle = rounded_product(begin + end, last * 0.5);
    if (steps.is(0)) return middle;
    const Expr step =
        cast(cast(rounded_product(end - begin, last), DType::F64) / steps, DType::F32);
    const Expr spread = rounded_product(begin, last) +
                        rounded_product(counting(node.graph(), size[axis], 2 - axis), step);
    return steps.least() > 0 ? spread
                             : select(equal(size_scalar(node.graph(), steps), 0), middle, spread);
  };
  const Expr y = positions(0);
  const Expr x = positions(1);
  const Expr values = node.choice("method", {"bilinear", "nearest"}) == "nearest"
                          ? sampler.nearest(y, x)
                          : sampler.bilinear(y, x);
  const Expr is_inside = both(is_within(y, 0, extent(1) - 1), is_within(x, 0, extent(2) - 1));
  return {select(is_inside, cast(values, DType::F32), node.real("extrapolation_value", 0))};
}

/// Where `mode` finds what lies at position `x` of an axis that it extends.
Expr brought_inside(Expr x, Dim extent, std::string_view mode) {
  if (mode == "CONSTANT") return x;
  const Expr is_before = less(x, 0);
  const Expr is_after = less(extent - 1, x);
  if (mode == "REFLECT") {
    const Expr rest = x - truncated(x / (2 * extent)) * (2 * extent);
    x = select(is_before, select(less(rest, -extent), rest + 2 * extent, -rest - 1),
               select(less(rest, extent), rest, 2 * extent - rest - 1));
  } else if (mode == "WRAP" && !extent.is(1)) {
    const Expr laps = truncated(x / greatest_of(extent - 1, 1));
    x = select(is_before, x + (1 - laps) * extent, select(is_after, x - laps * extent, x));
  }
  return clamped(x, 0, extent - 1);
}

Exprs lower_projective_transform(NodeContext& node, Version version) {
  const Expr images = image_of(node);
  require(node.dtype("dtype", images.dtype()) == images.dtype(),
          "its dtype is not that of its images");
  const Dim batch = images.shape()[0];
  const std::string misfit = "it needs 8 float32 numbers, for all images or for each";
  require(node.input(1).dtype() == DType::F32, "{}", misfit);
  const Expr rows = conformed(node.input(1), joined(dims_of(node.input(1), 0, -1), {8}), misfit);
  require(rows.rank() == 2, "{}", misfit);
  const Dim matrices = rows.shape()[0].is(1) ? 1 : batch;
  const Expr matrix = reshape(broadcast_to(rows, {matrices, 8}), {matrices, 1, 1, 8});
  const Dims size = size_at(node, 2);
  const auto linear = [&](Int first) {
    return rounded_product(channel(matrix, first), counting(node.graph(), size[1], 1)) +
           rounded_product(channel(matrix, first + 1), counting(node.graph(), size[0], 2));
  };
  const Expr depth = linear(6) + 1;
  const std::string mode = node.choice("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"});
  const Expr x = brought_inside((linear(0) + channel(matrix, 2)) / depth, images.shape()[2], mode);
  const Expr y = brought_inside((linear(3) + channel(matrix, 5)) / depth, images.shape()[1], mode);

  const Expr fill =
      version == kV3 ? reshape(cast(node.input(3), images.dtype()), {}) : scalar_like(images, 0);
  const ImageSampler sampler{.images = images,
                             .numbers = counting(node.graph(), batch, 3),
                             .outside = fill,
                             .weighs_pixels = true};
  const bool is_nearest = node.choice("interpolation", {"NEAREST", "BILINEAR"}) == "NEAREST";
  return {
      select(equal(depth, 0), fill,
             cast(is_nearest ? sampler.nearest(y, x) : sampler.bilinear(y, x), images.dtype()))};
}

}  // namespace

OpFamily resampling_ops() {
  std::vector<OpRow> rows = {
      {{"ResizeArea"}, lower_resize_area},
      {{"ScaleAndTranslate"},
       lower_scale_and_translate,
       {.note = "as tf.image.resize uses it, or with a constant scale and translation and fixed "
                "sizes"}},
      {{"CropAndResize"}, lower_crop_and_resize},
      {{"ImageProjectiveTransformV2"}, with(lower_projective_transform, kV2)},
      {{"ImageProjectiveTransformV3"}, with(lower_projective_transform, kV3)},
  };
  return {.title = "Resampling", .rows = all_following_sizes(std::move(rows)), .input_dtypes = "T"};
}

}  // namespace tfc::tf
