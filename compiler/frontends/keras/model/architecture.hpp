// Reads the JSON of a model into a tree of layers.
#pragma once

#include "compiler/frontends/keras/files/release.hpp"
#include "compiler/frontends/keras/layers/layer.hpp"

namespace tfc::keras {

Layer read_architecture(Json architecture, Release release);
/// `entry` has a class_name and a config.
Layer read_layer(Json entry, Release release);

}  // namespace tfc::keras
