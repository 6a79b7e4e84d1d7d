// The front end for TensorFlow's frozen graphs and SavedModels.
#pragma once

#include <memory>

#include "compiler/frontends/common/source_model.hpp"

namespace tfc::tf {

struct Model;

/// For the readers of other formats, which make such a graph.
std::unique_ptr<SourceModel> source_model_of(Model model);

std::unique_ptr<SourceModel> open_model(const std::string& path,
                                        const std::vector<std::string>& tags);

}  // namespace tfc::tf
