// Recognises files that are no TensorFlow model, to say what to give instead.
#pragma once

#include <filesystem>
#include <string_view>

namespace tfc::tf {

/// Fails, with what it is and what to do, on a file that people mistake for a model.
void refuse_foreign_file(const std::filesystem::path& path, std::string_view content);
/// Fails if Git LFS has left a pointer in the place of the file.
void refuse_lfs_pointer(std::string_view content);
/// The same as `refuse_foreign_file` for a folder that has no saved_model.pb.
[[noreturn]] void refuse_folder(const std::filesystem::path& path);

}  // namespace tfc::tf
