#include "tools/commands/destinations.hpp"

#include <filesystem>
#include <set>

#include "support/failure.hpp"

namespace tfc {
namespace {

namespace fs = std::filesystem;

/// One spelling for all the paths that lead to a file, which need not exist.
fs::path destination_of(fs::path path) {
  std::error_code error;
  // A ring of links has another status than "not found", so this loop ends.
  while (fs::status(path, error).type() == fs::file_type::not_found && fs::is_symlink(path, error))
    path = path.parent_path() / fs::read_symlink(path);
  const fs::path canonical = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : canonical;
}

}  // namespace

std::string default_plan_path(const std::string& model) {
  fs::path path = fs::absolute(model).lexically_normal();
  if (!fs::is_directory(path) && path.stem() != "saved_model")
    return path.stem().string() + ".plan";
  if (!fs::is_directory(path) || !path.has_filename()) path = path.parent_path();
  // TensorFlow Serving keeps each version of a model in a numbered folder.
  if (path.filename().string().find_first_not_of("0123456789") == std::string::npos)
    path = path.parent_path();
  return (path.has_filename() ? path.filename().string() : "model") + ".plan";
}

void check_destinations(const std::vector<std::string>& written,
                        const std::vector<std::string>& read) {
  std::set<fs::path> taken;
  for (const std::string& path : written) {
    // A path that cannot be examined fails, with its reason, when it is written.
    std::error_code ignored;
    if (path.empty() || fs::is_other(path, ignored)) continue;
    for (const std::string& source : read) {
      require(!fs::equivalent(path, source, ignored),
              "writing '{}' would overwrite a file that is read; name another", path);
    }
    require(taken.insert(destination_of(path)).second,
            "'{}' would be written twice; give each result a file of its own", path);
  }
}

}  // namespace tfc
