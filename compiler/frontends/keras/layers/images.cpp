// The layers that prepare images. Those that augment them do so only in training.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/layers/resizing.hpp"

namespace tfc::keras {
namespace {

/// `change` gets a batch of images with their channels last, also where the layer has one image.
LayerLowering on_images(Expr (*change)(LayerCall&, Expr)) {
  return [change](LayerCall& call) -> Exprs {
    const ChannelOrder order(call);
    const Expr x = call.float_input();
    require(x.rank() == 3 || x.rank() == 4, "its input is not an image or a batch of them");
    const Expr y = cast(order.out(change(call, order.in(with_rank(x, 4)))), x.dtype());
    return {x.rank() == 3 ? without_dims(y, {0}) : y};
  };
}

Ints target_size(LayerCall& call) { return {call.count("height"), call.count("width")}; }

Expr resize_images(LayerCall& call, Expr images) {
  return resized_as_set(call, images, target_size(call));
}

Expr crop_and_resize(LayerCall& call, Expr images) {
  const Ints size = target_size(call);
  return resized(call, cropped_to_proportions(images, size), size, "bilinear");
}

/// An image that is too small is enlarged.
Expr crop_middle(LayerCall& call, Expr images) {
  const Ints size = target_size(call);
  if (!is_at_most(size[0], images.shape()[1]) || !is_at_most(size[1], images.shape()[2])) {
    expect_fixed(dims_of(images, 1, 3), "the size of images that may be smaller than the crop");
    return crop_and_resize(call, images);
  }
  for (const Int axis : {1, 2})
    images = slice_along(images, axis, (images.shape()[axis] - size[axis - 1]) / 2, size[axis - 1]);
  return images;
}

Expr crop_at_inference(LayerCall& call, Expr images) {
  return call.release().skips_random_crop() ? images : crop_and_resize(call, images);
}

/// Stretches each channel over the range of values, unless the channel has only one.
Expr stretch_contrast(LayerCall& call, Expr images) {
  const Expr range = cast(call.tensor("value_range", images.dtype()), images.dtype());
  require(range.shape() == Dims{2}, "its value_range must be two numbers");
  const Expr least = reduce(images, Reduction::Min, {1, 2});
  const Expr span = reduce(images, Reduction::Max, {1, 2}) - least;
  const Expr stretched = (images - least) / span * (channel(range, 1) - channel(range, 0));
  return select(equal(span, 0), images, stretched + channel(range, 0));
}

Exprs lower_augmentation(LayerCall& call) {
  // Early releases of Keras 2 keep the state of their random numbers among the weights.
  call.skip_weights();
  return {call.float_input()};
}

}  // namespace

LayerFamily image_layers() {
  return {
      .title = "Images",
      .rows = {
          {.names = "Resizing",
           .lower = on_images(resize_images),
           .ignored = "bounding_box_format"},
          {.names = "CenterCrop",
           .lower = on_images(crop_middle),
           .ignored = "bounding_box_format"},
          {.names = "RandomCrop",
           .lower = on_images(crop_at_inference),
           .ignored = "bounding_box_format height width",
           .differs_in_training = true},
          {.names = "AutoContrast",
           .lower = on_images(stretch_contrast),
           .ignored = "bounding_box_format"},
          {.names =
               "AugMix CutMix MixUp Mosaic RandAugment RandomBrightness "
               "RandomColorDegeneration RandomColorJitter RandomContrast RandomElasticTransform "
               "RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHeight "
               "RandomHue RandomInvert RandomPerspective RandomPosterization RandomRotation "
               "RandomSaturation RandomSharpness RandomShear RandomTranslation RandomWidth "
               "RandomZoom Solarization",
           .lower = lower_augmentation,
           .ignored = "addition_factor all_ops alpha bounding_box_format brightness_factor "
                      "chain_depth contrast_factor data_format factor fill_mode fill_value "
                      "height_factor hue_factor interpolation kernel_size mode num_chains num_ops "
                      "offset saturation_factor scale sigma threshold_factor value_range "
                      "width_factor x_factor y_factor",
           .differs_in_training = true},
      }};
}

}  // namespace tfc::keras
