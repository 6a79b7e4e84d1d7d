// Reads the members of a zip archive that lies in memory.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/buffer.hpp"

namespace tfc {

class ZipArchive {
 public:
  struct Member {
    std::string name;
    /// Unpacked.
    Int bytes = 0;
  };

  /// Nothing unless `file` ends in an archive; other data may come before that. `file` must outlive
  /// the result.
  static std::optional<ZipArchive> open(std::span<const std::byte> file);

  /// The files, without the folders.
  const std::vector<Member>& members() const { return members_; }
  bool has(const std::string& name) const;
  /// It fails if the member is missing, damaged, encrypted or packed implausibly small.
  Buffer read(const std::string& name) const;
  /// At most `count` of its first bytes, unchecked. None if it cannot be unpacked.
  std::string read_start(const std::string& name, Int count) const;

 private:
  struct Reader;

  std::shared_ptr<Reader> reader_;
  std::vector<Member> members_;
};

}  // namespace tfc
