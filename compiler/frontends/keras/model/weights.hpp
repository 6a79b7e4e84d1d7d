// Gives each layer its weights, from either of the two layouts that Keras has for them in HDF5.
#pragma once

#include "compiler/frontends/keras/files/model_files.hpp"
#include "compiler/frontends/keras/layers/layer.hpp"

namespace tfc::keras {

/// For .h5 files, and Keras 2's files of weights: each of the model's own layers has a group, with
/// one list of all the weights inside that layer. `root` is the path of the group around those.
void take_listed_weights(Layer& model, const ModelFiles& files, const std::string& root);

/// For .keras and .weights.h5 files: each layer, however deep, has a path that is made of classes.
void take_weights_by_path(Layer& model, const ModelFiles& files);

/// How many weights a layer has with those of its parts. Nothing if only its own code knows.
std::optional<Int> weight_count(const Layer& layer);

}  // namespace tfc::keras
