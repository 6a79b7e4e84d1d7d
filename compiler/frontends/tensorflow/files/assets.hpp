// The text files beside a SavedModel from which it fills its tables.
#pragma once

#include <filesystem>

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/saved_model.pb.h"

namespace tfc::tf {

/// Lets each node that fills a table from a file in `folder` do so from constants. It reads no
/// other file, whatever path the model has.
void read_assets(Model& model, const proto::MetaGraphDef& graph,
                 const std::filesystem::path& folder);

}  // namespace tfc::tf
