#include "compiler/frontends/keras/layers/resizing.hpp"

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"

namespace tfc::keras {
namespace {

/// The extent of dimension `axis` at which `images` would have the proportions of `size`.
Dim proportional_extent(Expr images, Int axis, const Ints& size) {
  return images.shape()[3 - axis] * size[axis - 1] / size[2 - axis];
}

Expr padded_to_proportions(Expr images, const Ints& size, double fill) {
  Expr padded = images;
  for (const Int axis : {1, 2}) {
    const Dim margin =
        greatest_of(proportional_extent(images, axis, size) - images.shape()[axis], 0) / 2;
    padded = pad_along(padded, axis, margin, margin, fill);
  }
  return padded;
}

}  // namespace

Expr resized(LayerCall& call, Expr images, const Dims& size, const std::string& method,
             bool antialiases) {
  expect_rank(images, 4, "images");
  const Expr extents = integers(call.graph(), size, DType::I32);
  const tf::Attributes centred = {{"half_pixel_centers", tf::of_flag(true)}};
  if (method == "nearest") return call.op("ResizeNearestNeighbor", {images, extents}, centred);
  if (method == "area") return call.op("ResizeArea", {images, extents});
  if (method == "bilinear" && !antialiases)
    return call.op("ResizeBilinear", {images, extents}, centred);
  if (method == "bicubic" && !antialiases)
    return call.op("ResizeBicubic", {images, extents}, centred);
  const std::string filter = method == "bilinear"  ? "triangle"
                             : method == "bicubic" ? "keyscubic"
                                                   : method;
  const Expr scales = cast(extents, DType::F32) /
                      cast(integers(call.graph(), dims_of(images, 1, 3), DType::I32), DType::F32);
  return call.op("ScaleAndTranslate", {images, extents, scales, filled(scales, {2}, 0)},
                 {{"kernel_type", tf::of_string(filter)}, {"antialias", tf::of_flag(antialiases)}});
}

Expr cropped_to_proportions(Expr images, const Ints& size) {
  expect_rank(images, 4, "images");
  Expr cropped = images;
  for (const Int axis : {1, 2}) {
    const Dim whole = images.shape()[axis];
    const Dim kept = least_of(whole, greatest_of(proportional_extent(images, axis, size), 1));
    cropped = slice_along(cropped, axis, (whole - kept) / 2, kept);
  }
  return cropped;
}

Expr resized_as_set(LayerCall& call, Expr images, const Ints& size) {
  expect_rank(images, 4, "images");
  call.choice("fill_mode", {"constant"});
  const double fill = call.real("fill_value", 0);
  if (call.flag("crop_to_aspect_ratio")) images = cropped_to_proportions(images, size);
  if (call.flag("pad_to_aspect_ratio")) images = padded_to_proportions(images, size, fill);
  return resized(call, images, size, call.string("interpolation", "bilinear"),
                 call.flag("antialias"));
}

}  // namespace tfc::keras
