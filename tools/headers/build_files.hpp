// The files that `tfc compile` writes for a build system, beside the plan.
#pragma once

#include <string>
#include <vector>

#include "schema/plan_file.hpp"

namespace tfc {

/// Those with an empty path are not wanted.
struct BuildFiles {
  std::string header;
  /// A source file that links the plan into a program.
  std::string embedding;
  std::string depfile;
  /// Empty for a name after the header's file, or else the plan's.
  std::string class_name;

  /// The plan is at `plan_path` already, and was compiled from `sources`.
  void write(const StoredPlan& plan, const std::string& plan_path,
             const std::vector<std::string>& sources) const;
};

}  // namespace tfc
