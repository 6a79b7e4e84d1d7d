// The contents of an HDF5 file, which a program of its own reads.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "compiler/build/scope/constant.hpp"
#include "support/file.hpp"

namespace tfc::keras {

/// Paths have no slash at either end, and the root's is empty.
struct Hdf5File {
  std::set<std::string> groups;
  /// Those that are text, by their group's path and their name.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> attributes;
  /// One that does not hold numbers has no data.
  std::map<std::string, Constant> datasets;

  std::optional<std::string> text(const std::string& group, const std::string& name) const;
  /// Keras stores a long list in parts, with a number after the name of each.
  std::vector<std::string> texts(const std::string& group, const std::string& name) const;
};

bool is_hdf5(Bytes start);
Hdf5File read_hdf5(Bytes file);

}  // namespace tfc::keras
