// A model's metadata, as `tfc inspect` shows it.
#pragma once

#include "compiler/frontends/common/metadata.hpp"
#include "tools/messages/json.hpp"

namespace tfc {

Json metadata_json(const ModelMetadata& metadata);

/// Of each file's labels it shows only the first few.
std::string metadata_text(const ModelMetadata& metadata);

}  // namespace tfc
