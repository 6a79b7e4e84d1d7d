// The files that `tfc compile` writes for a build system, beside the plan.
#pragma once

#include <string>
#include <vector>

#include "schema/plan_file.hpp"

namespace tfc {

/// A file with an empty path is not wanted.
struct BuildFiles {
  std::string header;
  /// A source file that links the plan into a program.
  std::string embedding;
  std::string depfile;
  /// If empty, the class is named after the header's file, or else after the plan's.
  std::string class_name;

  /// The plan is at `plan_path` already, and was compiled from `sources`.
  void write(const StoredPlan& plan, const std::string& plan_path,
             const std::vector<std::string>& sources) const;
};

}  // namespace tfc
