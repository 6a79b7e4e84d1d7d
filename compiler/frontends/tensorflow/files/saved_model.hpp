// Opens one of a SavedModel's graphs, with the state that loading would leave.
#pragma once

#include <filesystem>

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/saved_model.pb.h"

namespace tfc::tf {

/// The graph that has `tags`, with its signatures, and its variables tied to the checkpoint in
/// `folder`. With no tags it is the only graph, or the one for serving.
Model open_saved_model(const std::shared_ptr<const proto::SavedModel>& saved,
                       const std::filesystem::path& folder, const std::vector<std::string>& tags);

}  // namespace tfc::tf
