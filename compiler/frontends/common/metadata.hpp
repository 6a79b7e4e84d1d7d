// What a model's author says of it, and the files that are packed with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

struct PortMetadata {
  /// The port's name.
  std::string port;
  std::string title;
  std::string description;
  /// A float input is meant to be (x - mean) / deviation. Each has one value, or one a channel.
  std::vector<float> mean;
  std::vector<float> deviation;
  /// The names of the packed files that go with it.
  std::vector<std::string> files;
};

struct PackedFile {
  std::string name;
  Int bytes = 0;
  std::string description;
  /// Its lines, if it holds labels.
  std::optional<std::vector<std::string>> labels;
};

struct ModelMetadata {
  /// Such as "author", each with its text.
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<PortMetadata> inputs;
  std::vector<PortMetadata> outputs;
  std::vector<PackedFile> files;
  /// Why a part is missing here. The model itself does not depend on any.
  std::vector<std::string> faults;
};

}  // namespace tfc
