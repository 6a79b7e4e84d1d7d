// Where the command writes.
#pragma once

#include <string>
#include <vector>

namespace tfc {

/// In the current folder, and named after the model's file or a SavedModel's folder.
std::string default_plan_path(const std::string& model);

/// Fails if a file to be written is one that is read, or is named twice. Empty paths are ignored.
void check_destinations(const std::vector<std::string>& written,
                        const std::vector<std::string>& read);

}  // namespace tfc
