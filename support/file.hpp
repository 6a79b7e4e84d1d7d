#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace tfc {

using Bytes = std::span<const std::byte>;

/// A whole file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  Bytes bytes() const { return {static_cast<const std::byte*>(data_), size_}; }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Replaces the file at `path` with `parts`. It is either replaced whole or left as it was, and a
/// process that has the old file mapped keeps seeing the old one.
void write_atomically(const std::string& path, std::span<const Bytes> parts);

}  // namespace tfc
