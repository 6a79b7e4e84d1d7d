#include "support/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <system_error>

#include "support/failure.hpp"

namespace tfc {
namespace {

void check(bool succeeded, std::string_view verb, const std::string& path) {
  if (succeeded) return;
  fail(Cause::kFile, "cannot {} '{}': {}", verb, path, std::generic_category().message(errno));
}

void write_all(const Descriptor& file, std::span<const Bytes> parts, const std::string& path) {
  check(file.number() >= 0, "write", path);
  for (Bytes part : parts) {
    while (!part.empty()) {
      const ssize_t written = ::write(file.number(), part.data(), part.size());
      check(written >= 0 || errno == EINTR, "write", path);
      if (written > 0) part = part.subspan(written);
    }
  }
}

/// With its final slash; empty for the current folder.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// The name that the symbolic links at `path` lead to. No file need have it yet.
std::string behind_links(std::string path) {
  constexpr Int kMostLinks = 40;
  std::string target(PATH_MAX, '\0');
  for (Int link = 0; link < kMostLinks; ++link) {
    const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) break;
    path = (target.starts_with('/') ? "" : folder_of(path)) + target.substr(0, length);
  }
  return path;
}

bool is_regular_file(const std::string& name) {
  struct stat status{};
  return ::lstat(name.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

void write_durably(const Descriptor& file, std::span<const Bytes> parts, const std::string& path) {
  write_all(file, parts, path);
  check(::fdatasync(file.number()) == 0, "write", path);
}

/// The file gets `name` only once it is whole, so that a process which is killed leaves nothing
/// behind. False where the system cannot do that.
bool write_unnamed(const std::string& name, std::span<const Bytes> parts, const std::string& path) {
  const std::string folder = folder_of(name) + ".";
  const Descriptor file(::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (file.number() < 0) return false;
  write_durably(file, parts, path);
  const std::string link = text("/proc/self/fd/{}", file.number());
  return ::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

InputFile::InputFile(const std::string& path)
    : path_(path), file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  check(descriptor() >= 0 && ::fstat(descriptor(), &status) == 0, "read", path);
  if (!S_ISREG(status.st_mode)) fail(Cause::kFile, "cannot read '{}': not a regular file", path);
  size_ = status.st_size;
  modified_ = status.st_mtim;
}

void InputFile::expect_unchanged() const {
  struct stat status{};
  check(::fstat(descriptor(), &status) == 0, "read", path_);
  if (status.st_size == size_ && status.st_mtim.tv_sec == modified_.tv_sec &&
      status.st_mtim.tv_nsec == modified_.tv_nsec)
    return;
  fail(Cause::kFile, "cannot read '{}': it changed while it was read; try again once it is written",
       path_);
}

Buffer InputFile::read(Int offset, Int count) const {
  const auto expect_more = [&](bool has_more) {
    if (!has_more) fail(Cause::kFile, "cannot read '{}': it is truncated; copy it again", path_);
  };
  expect_more(offset >= 0 && count >= 0 && offset <= size_ - count);
  Buffer content(count);
  for (Int done = 0; done < count;) {
    const ssize_t got = ::pread(descriptor(), content.data() + done, count - done, offset + done);
    check(got >= 0 || errno == EINTR, "read", path_);
    if (got == 0) expect_unchanged();
    expect_more(got != 0);
    if (got > 0) done += got;
  }
  expect_unchanged();
  return content;
}

Buffer InputFile::read_start(Int count) const { return read(0, std::min(count, size_)); }

Buffer read_whole_file(const std::string& path) {
  const InputFile file(path);
  return file.read(0, file.size());
}

MappedFile::MappedFile(const std::string& path) {
  const InputFile file(path);
  size_ = file.size();
  if (size_ == 0) return;
  data_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.descriptor(), 0);
  check(data_ != MAP_FAILED, "map", path);
}

MappedFile::~MappedFile() {
  if (size_ != 0) ::munmap(data_, size_);
}

void write_atomically(const std::string& path, std::span<const Bytes> parts) {
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  // This refuses a ring of links, and a link that the system would not let this user follow.
  check(exists || errno == ENOENT, "write", path);
  const std::string name = behind_links(path);
  if (exists && !is_regular_file(name)) {
    // Renaming would replace a device or a pipe, and miss an open file that has lost its name.
    write_all(Descriptor(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)), parts, path);
    return;
  }
  const std::string temporary = text("{}.{}.partial", name, ::getpid());
  try {
    if (!write_unnamed(temporary, parts, path)) {
      write_durably(Descriptor(::open(temporary.c_str(),
                                      O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666)),
                    parts, path);
    }
    check(std::rename(temporary.c_str(), name.c_str()) == 0, "write", path);
  } catch (const Failure&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

void write_text(const std::string& path, std::string_view content) {
  write_atomically(path, std::array<Bytes, 1>{std::as_bytes(std::span(content))});
}

}  // namespace tfc
