// Finds a Keras model's architecture and weights in its files, whichever way it was saved.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "compiler/frontends/keras/files/hdf5_file.hpp"
#include "compiler/frontends/keras/files/json_text.hpp"
#include "compiler/frontends/keras/files/release.hpp"

namespace tfc::keras {

/// Gives the text of a file in an archive's assets/, if it is there.
using Assets = std::function<std::optional<std::string>(const std::string&)>;

struct ModelFiles {
  Json architecture;
  Release release;
  Hdf5File weights;
  /// Whether the weights were saved apart from the architecture.
  bool has_separate_weights = false;
  /// Null unless the weights are an archive's.
  Assets asset;
  std::vector<std::string> paths;
};

/// Whether `path` is HDF5, JSON, a .keras archive or such an archive's folder.
bool holds_model_files(const std::filesystem::path& path);
/// `weights_file` may be empty.
ModelFiles read_model_files(const std::filesystem::path& path,
                            const std::filesystem::path& weights_file);

}  // namespace tfc::keras
