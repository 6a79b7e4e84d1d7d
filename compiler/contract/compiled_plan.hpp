// What the compiler gives: a plan that is not yet in a file.
#pragma once

#include "compiler/contract/precision_report.hpp"
#include "schema/plan_file.hpp"
#include "support/file.hpp"

namespace tfc {

struct CompiledPlan {
  StoredPlan plan;
  Buffer weights;
  /// One for each entry, if the precision is reduced.
  std::vector<PrecisionReport> reports;

  /// Replaces the file whole, or not at all.
  void write(const std::string& path) const {
    const Buffer prefix = plan_file_prefix(plan, weights.bytes());
    write_atomically(path, std::array<Bytes, 2>{prefix.bytes(), weights.bytes()});
  }
};

}  // namespace tfc
