// The front end for LiteRT's .tflite files.
#pragma once

#include <memory>

#include "compiler/frontends/common/metadata.hpp"
#include "compiler/frontends/common/source_model.hpp"
#include "support/file.hpp"

namespace tfc::tflite {

/// Whether a file that starts with these bytes is meant to be one.
bool is_model(Bytes start);

/// `path` is the file that `content` is, or lies in.
std::unique_ptr<SourceModel> open_model(std::shared_ptr<const Buffer> content,
                                        const std::string& path);

ModelMetadata metadata_of(std::shared_ptr<const Buffer> content);

std::string op_table_markdown();

}  // namespace tfc::tflite
