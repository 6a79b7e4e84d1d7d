// Opens a model in any format that tfc reads. Code outside frontends/ includes only this header.
#pragma once

#include <memory>

#include "compiler/frontends/common/metadata.hpp"
#include "compiler/frontends/common/source_model.hpp"

namespace tfc {

/// The table of supported ops, in Markdown.
std::string supported_ops_markdown();
std::string supported_tflite_ops_markdown();
std::string supported_layers_markdown();

/// Which model is meant, where a path alone does not say.
struct ModelChoice {
  /// Of one of a SavedModel's graphs. One empty tag stands for none.
  std::vector<std::string> tags;
  /// Of a bundle.
  std::string member;
  /// For the JSON of a Keras model's architecture.
  std::string weights_file;
};

std::unique_ptr<SourceModel> open_model(const std::string& path, const ModelChoice& choice = {});

/// The names of the .tflite files in a bundle. Empty for anything else.
std::vector<std::string> bundled_models(const std::string& path);

/// Nothing for a format that has none.
std::optional<ModelMetadata> metadata_of(const std::string& path, const ModelChoice& choice);

}  // namespace tfc
