// The front end for TensorFlow's frozen graphs and SavedModels.
#pragma once

#include <memory>

#include "compiler/frontends/common/source_model.hpp"

namespace tfc::tf {

std::unique_ptr<SourceModel> open_model(const std::string& path,
                                        const std::vector<std::string>& tags);

}  // namespace tfc::tf
