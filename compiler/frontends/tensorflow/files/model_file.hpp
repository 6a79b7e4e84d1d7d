// Finds out what a path holds, and parses it.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

/// Reads a GraphDef or a SavedModel, binary or text. `tags` choose among a SavedModel's graphs, and
/// one empty tag stands for none.
Model read_model(const std::string& path, const std::vector<std::string>& tags = {});

}  // namespace tfc::tf
