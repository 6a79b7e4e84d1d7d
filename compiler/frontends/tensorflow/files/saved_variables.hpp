// The values that a SavedModel's checkpoint has for its variables.
#pragma once

#include <filesystem>

#include "compiler/frontends/tensorflow/files/object_graph.hpp"

namespace tfc::tf {

/// Gives each variable that the checkpoint in `folder` has its value as an input, which is read
/// when it is needed. It returns the nodes that would restore the model's tables.
std::vector<TensorRef> restore_variables(Model& model, const proto::MetaGraphDef& graph,
                                         const ObjectGraph& objects,
                                         const std::filesystem::path& folder);

}  // namespace tfc::tf
