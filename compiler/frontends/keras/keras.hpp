// The front end for Keras's files: HDF5, .keras, and an architecture's JSON with its weights.
#pragma once

#include <memory>

#include "compiler/frontends/common/source_model.hpp"

namespace tfc::keras {

/// By its content.
bool is_model(const std::string& path);
/// `weights_file` goes with the JSON of an architecture, and may be empty.
std::unique_ptr<SourceModel> open_model(const std::string& path, const std::string& weights_file);
/// The table of supported layers, in Markdown.
std::string supported_layers_markdown();

}  // namespace tfc::keras
