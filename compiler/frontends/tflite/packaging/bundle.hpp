// A zip archive of .tflite files, such as MediaPipe's .task. It may hold further archives.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/frontends/common/zip_archive.hpp"
#include "support/file.hpp"

namespace tfc::tflite {

/// Whether a file that starts so is an archive. MediaPipe puts a few zeros first, for alignment.
bool is_archive(Bytes start);

class Bundle {
 public:
  /// Models are known by their content. Any other file is a bundle of none.
  explicit Bundle(Buffer content);

  /// A model in a nested archive is named by its path, as in "hands.task/detector.tflite".
  std::vector<std::string> names() const;
  /// `name` is such a path, or the end of only one. It may be empty if there is only one model.
  Buffer read(const std::string& name) const;

 private:
  struct Model {
    std::string path;
    ZipArchive archive;
    std::string member;
  };

  void search(Buffer content, const std::string& prefix, Int depth);

  /// What the archives lie in.
  std::vector<Buffer> contents_;
  std::vector<Model> models_;
  Int members_ = 0;
  /// How much may still be unpacked.
  Int budget_;
};

}  // namespace tfc::tflite
