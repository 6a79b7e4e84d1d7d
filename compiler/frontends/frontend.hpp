// Opens a model in any format that tfc reads. Code outside frontends/ includes only this header.
#pragma once

#include <memory>

#include "compiler/frontends/common/source_model.hpp"

namespace tfc {

/// The table of supported ops, in Markdown.
std::string supported_ops_markdown();

/// `tags` choose among a SavedModel's graphs, and one empty tag stands for none.
std::unique_ptr<SourceModel> open_model(const std::string& path,
                                        const std::vector<std::string>& tags = {});

}  // namespace tfc
