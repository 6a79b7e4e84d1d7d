#include "compiler/frontends/tensorflow/files/foreign.hpp"

#include <algorithm>
#include <array>

#include "schema/plan_file.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

constexpr std::string_view kExportCheckpoint =
    "restore it in TensorFlow, export a SavedModel (model.export or tf.saved_model.save), and "
    "compile that";

bool is_checkpoint(const std::filesystem::path& path) {
  const std::string extension = path.extension();
  return extension == ".index" || extension == ".meta" || extension == ".ckpt" ||
         extension.starts_with(".data-") || path.filename() == "checkpoint";
}

}  // namespace

void refuse_lfs_pointer(std::string_view content) {
  require(!content.starts_with("version https://git-lfs"),
          "this is a Git LFS pointer and not the file itself; fetch it with 'git lfs pull'");
}

void refuse_foreign_file(const std::filesystem::path& path, std::string_view content) {
  const auto has_at = [&](std::size_t offset, std::string_view magic) {
    return content.size() >= offset && content.substr(offset).starts_with(magic);
  };
  refuse_lfs_pointer(content);
  require(!is_plan_file(std::as_bytes(std::span(content))),
          "this is a plan already; give the model that it was compiled from");
  require(!has_at(0, "PK\3\4") && !has_at(0, "\x1f\x8b") && !has_at(257, "ustar"),
          "this is an archive; unpack it, and give the SavedModel or the frozen graph in it");
  require(path.extension() != ".onnx",
          "this is an ONNX model; give the TensorFlow model that it came from, or convert it to a "
          "SavedModel, as onnx2tf does");
  require(!is_checkpoint(path), "this is part of a checkpoint, not a whole model; {}",
          kExportCheckpoint);
  require(!has_at(0, "\xff\xfe") && !has_at(0, "\xfe\xff"),
          "this is text in UTF-16; save it as UTF-8");
}

void refuse_folder(const std::filesystem::path& path) {
  constexpr std::array kModelExtensions = {".pb", ".tflite", ".keras", ".h5", ".hdf5"};
  for (const std::filesystem::path& inside : std::filesystem::directory_iterator(path)) {
    const bool is_model = std::filesystem::exists(inside / "saved_model.pb") ||
                          std::ranges::contains(kModelExtensions, inside.extension());
    require(!is_model, "this folder has no saved_model.pb; give the model in it, {}",
            inside.string());
  }
  for (const std::filesystem::path& inside : std::filesystem::directory_iterator(path)) {
    require(!is_checkpoint(inside), "this folder has a checkpoint, not a whole model; {}",
            kExportCheckpoint);
  }
  fail("this folder has no saved_model.pb; give a SavedModel or a frozen graph");
}

}  // namespace tfc::tf
