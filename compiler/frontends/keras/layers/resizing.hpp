// Resizes batches of images that have their channels last.
#pragma once

#include "compiler/frontends/keras/layers/layer_call.hpp"

namespace tfc::keras {

/// As tf.image.resize does. Only "nearest" keeps the dtype; the other methods give float32.
Expr resized(LayerCall& call, Expr images, const Dims& size, const std::string& method,
             bool antialiases = false);
/// The greatest middle part that has the proportions of `size`.
Expr cropped_to_proportions(Expr images, const Ints& size);
/// With the settings that the Resizing layer and keras.ops.image.resize share.
Expr resized_as_set(LayerCall& call, Expr images, const Ints& size);

}  // namespace tfc::keras
