#include "compiler/frontends/common/zip_archive.hpp"

#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <miniz.h>

#include <algorithm>

#include "support/failure.hpp"

namespace tfc {

struct ZipArchive::Reader {
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { mz_zip_reader_end(&zip); }

  mz_zip_archive zip{};
  Int file_bytes = 0;
};

std::optional<ZipArchive> ZipArchive::open(std::span<const std::byte> file) {
  ZipArchive archive;
  archive.reader_ = std::make_shared<Reader>();
  archive.reader_->file_bytes = std::ssize(file);
  mz_zip_archive& zip = archive.reader_->zip;
  if (mz_zip_reader_init_mem(&zip, file.data(), file.size(), 0) == MZ_FALSE) return std::nullopt;
  for (mz_uint index = 0; index < mz_zip_reader_get_num_files(&zip); ++index) {
    mz_zip_archive_file_stat facts{};
    if (mz_zip_reader_file_stat(&zip, index, &facts) == MZ_FALSE) return std::nullopt;
    if (facts.m_is_directory == MZ_FALSE)
      archive.members_.push_back({facts.m_filename, static_cast<Int>(facts.m_uncomp_size)});
  }
  return archive;
}

bool ZipArchive::has(const std::string& name) const {
  return std::ranges::contains(members_, name, &Member::name);
}

Buffer ZipArchive::read(const std::string& name) const {
  // Deflate packs nothing smaller than this.
  constexpr Int kGreatestRatio = 1032;
  const auto member = std::ranges::find(members_, name, &Member::name);
  require(member != members_.end(), "the archive has no {}", name);
  require(member->bytes >= 0 && member->bytes / kGreatestRatio <= reader_->file_bytes,
          "{} in the archive is damaged: it cannot have {} bytes", name, member->bytes);
  Buffer content(member->bytes);
  const mz_bool is_read =
      mz_zip_reader_extract_file_to_mem(&reader_->zip, name.c_str(), content.bytes().data(),
                                        member->bytes, MZ_ZIP_FLAG_CASE_SENSITIVE);
  require(is_read != MZ_FALSE, "cannot unpack {} from the archive: {}", name,
          mz_zip_get_error_string(mz_zip_get_last_error(&reader_->zip)));
  return content;
}

std::string ZipArchive::read_start(const std::string& name, Int count) const {
  mz_zip_reader_extract_iter_state* stream =
      mz_zip_reader_extract_file_iter_new(&reader_->zip, name.c_str(), MZ_ZIP_FLAG_CASE_SENSITIVE);
  if (stream == nullptr) return {};
  std::string start(count, '\0');
  start.resize(mz_zip_reader_extract_iter_read(stream, start.data(), start.size()));
  mz_zip_reader_extract_iter_free(stream);
  return start;
}

}  // namespace tfc
