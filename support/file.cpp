#include "support/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "support/failure.hpp"

namespace tfc {
namespace {

void check(bool succeeded, std::string_view verb, const std::string& path) {
  if (succeeded) return;
  fail(Cause::kFile, "cannot {} '{}': {}", verb, path, std::generic_category().message(errno));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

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

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  check(file.number() >= 0 && ::fstat(file.number(), &status) == 0, "read", path);
  if (!S_ISREG(status.st_mode)) fail(Cause::kFile, "cannot read '{}': not a regular file", path);
  size_ = status.st_size;
  if (size_ == 0) return;
  data_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.number(), 0);
  check(data_ != MAP_FAILED, "map", path);
}

MappedFile::~MappedFile() {
  if (size_ != 0) ::munmap(data_, size_);
}

void write_atomically(const std::string& path, std::span<const Bytes> parts) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    // Renaming would replace a device or a pipe instead of writing to it.
    write_all(Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC)), parts, path);
    return;
  }
  const std::string temporary = text("{}.{}.partial", path, ::getpid());
  try {
    const Descriptor file(
        ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
    write_all(file, parts, path);
    check(::fdatasync(file.number()) == 0, "write", path);
    check(std::rename(temporary.c_str(), path.c_str()) == 0, "write", path);
  } catch (const Failure&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace tfc
