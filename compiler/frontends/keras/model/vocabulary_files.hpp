// Finds the files of tokens that a model's configs name, which are no part of its archive.
#pragma once

#include "compiler/frontends/keras/files/model_files.hpp"
#include "compiler/frontends/keras/layers/layer.hpp"

namespace tfc::keras {

bool has_vocabulary(const Layer& layer);

/// Reads such a file only from `folder`, whatever path the config has, so that a model cannot put
/// any other file into its plan. `paths` gets those that it reads.
void take_vocabulary_files(Layer& model, const std::filesystem::path& folder,
                           std::vector<std::string>& paths);

}  // namespace tfc::keras
