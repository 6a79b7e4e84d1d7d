// Reading, mapping and writing files, with failures that name them.
#pragma once

#include <cstddef>
#include <ctime>
#include <span>
#include <string>
#include <string_view>

#include "support/buffer.hpp"

namespace tfc {

using Bytes = std::span<const std::byte>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// An open file descriptor, or the failure to open one.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

/// A regular file that is open for reading.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  int descriptor() const { return file_.number(); }
  Int size() const { return size_; }
  /// Fails if the file ends too soon, or has been written to since it was opened.
  Buffer read(Int offset, Int count) const;
  /// The first `count` bytes, or all of a shorter file.
  Buffer read_start(Int count) const;

 private:
  void expect_unchanged() const;

  std::string path_;
  Descriptor file_;
  Int size_ = 0;
  std::timespec modified_{};
};

/// A private copy, which nothing that happens to the file afterwards can change.
Buffer read_whole_file(const std::string& path);

/// A whole file, mapped read-only. Its bytes change if the file is overwritten, and reading them
/// raises SIGBUS if it is truncated, so map a file only where the user has asked for that.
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
void write_text(const std::string& path, std::string_view content);

}  // namespace tfc
