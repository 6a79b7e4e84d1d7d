// Spells a tree of layers out as the flat graph that TensorFlow's front end imports.
#pragma once

#include "compiler/frontends/keras/files/release.hpp"
#include "compiler/frontends/keras/layers/layer.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::keras {

/// Each call of a layer is a node, and so is each mask that a layer makes. The nodes keep `model`.
tf::Model flattened_model(std::shared_ptr<const Layer> model, Release release);

}  // namespace tfc::keras
