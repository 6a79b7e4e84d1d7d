#include <filesystem>
#include <iostream>
#include <map>
#include <ranges>

#include "support/failure.hpp"
#include "tools/commands/commands.hpp"

namespace tfc {
namespace {

/// Relative to the command's own folder.
const std::map<std::string, std::string>& folders() {
  static const std::map<std::string, std::string> kFolders = {
      {"include", TFC_INCLUDE_FOLDER},
      {"lib", TFC_LIBRARY_FOLDER},
      {"cmake", TFC_LIBRARY_FOLDER "/cmake/tfc"},
      {"pkgconfig", TFC_LIBRARY_FOLDER "/pkgconfig"},
      {"triton", TFC_LIBRARY_FOLDER "/triton"}};
  return kFolders;
}

}  // namespace

std::vector<std::string> installed_folders() {
  return {std::from_range, std::views::keys(folders())};
}

void where_command(const std::string& name) {
  namespace fs = std::filesystem;
  const fs::path own = fs::canonical("/proc/self/exe").parent_path();
  const fs::path folder = (own / folders().at(name)).lexically_normal();
  require(fs::is_directory(folder), "this tfc is not part of an installation: there is no {}",
          folder.string());
  std::cout << folder.string() << '\n';
}

}  // namespace tfc
