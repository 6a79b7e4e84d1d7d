#include "compiler/frontends/tflite/packaging/bundle.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/tflite/file/file.hpp"
#include "support/failure.hpp"

namespace tfc::tflite {
namespace {

constexpr Int kStartBytes = 8;
constexpr Int kMaxNesting = 4;
constexpr Int kMaxMembers = 4096;
/// Of the nested archives together, for each byte of the bundle. They are packed already.
constexpr Int kUnpackedPerByte = 64;

}  // namespace

bool is_archive(Bytes start) {
  const std::string_view first = as_text(start).substr(0, kStartBytes);
  return first.substr(std::min(first.find_first_not_of('\0'), first.size())).starts_with("PK\3\4");
}

Bundle::Bundle(Buffer content) : budget_(kUnpackedPerByte * content.size()) {
  search(std::move(content), "", 0);
}

void Bundle::search(Buffer content, const std::string& prefix, Int depth) {
  const std::optional<ZipArchive> archive = ZipArchive::open(content.bytes());
  require(archive || depth > 0, "the archive is damaged or truncated; get it again");
  if (!archive) return;
  contents_.push_back(std::move(content));
  members_ += std::ssize(archive->members());
  require(
      members_ <= kMaxMembers && depth <= kMaxNesting,
      "the archive is over the limit of {} files or {} levels; unpack it, and give a model in it",
      kMaxMembers, kMaxNesting);
  for (const auto& [name, bytes] : archive->members()) {
    const std::string first = archive->read_start(name, kStartBytes);
    const Bytes start = std::as_bytes(std::span(first));
    if (has_identifier(start)) {
      models_.push_back({prefix + name, *archive, name});
    } else if (is_archive(start)) {
      require(bytes >= 0 && bytes <= budget_,
              "the archives in it unpack to more than {} times its size; unpack it, and give a "
              "model in it",
              kUnpackedPerByte);
      budget_ -= bytes;
      search(archive->read(name), prefix + name + '/', depth + 1);
    }
  }
}

std::vector<std::string> Bundle::names() const {
  return {std::from_range, models_ | std::views::transform(&Model::path)};
}

Buffer Bundle::read(const std::string& name) const {
  std::vector<const Model*> matches;
  std::string flags;
  for (const Model& model : models_) {
    if (model.path == name) return model.archive.read(model.member);
    if (name.empty() || model.path.ends_with('/' + name)) matches.push_back(&model);
    flags += "\n  --member " + model.path;
  }
  require(!matches.empty(), "the bundle has no model '{}'; choose one:{}", name, flags);
  require(matches.size() == 1, "the bundle has {} models{}; choose one:{}", matches.size(),
          name.empty() ? "" : text(" named '{}'", name), flags);
  return matches[0]->archive.read(matches[0]->member);
}

}  // namespace tfc::tflite
