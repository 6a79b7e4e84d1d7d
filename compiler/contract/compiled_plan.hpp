// What the compiler gives: a plan that is not yet in a file.
#pragma once

#include "compiler/contract/precision_report.hpp"
#include "compiler/contract/weight_format.hpp"
#include "schema/plan_file.hpp"
#include "support/file.hpp"

namespace tfc {

struct CompiledPlan {
  /// The least variant, and the others with the best of each architecture last. They share the
  /// weights.
  StoredPlan plan;
  std::vector<StoredPlan> better;
  Buffer weights;
  /// One for each entry, if the precision is reduced or weights are rounded.
  std::vector<PrecisionReport> reports;
  /// Only if weights were to be rounded.
  std::optional<WeightsReport> narrowing;

  /// Of the variants for any count of threads, and for the architecture of `model`.
  const StoredPlan& best_like(const StoredPlan& model) const {
    const StoredPlan* found = &model;
    for (const StoredPlan& variant : better) {
      if (!variant.target->is_for_one_thread &&
          variant.target->architecture == model.target->architecture)
        found = &variant;
    }
    return *found;
  }
  const StoredPlan& best() const { return best_like(plan); }

  /// Replaces the file whole, or not at all.
  void write(const std::string& path) const {
    const Buffer prefix = plan_file_prefix(plan, weights.bytes(), better);
    write_atomically(path, std::array<Bytes, 2>{prefix.bytes(), weights.bytes()});
  }
};

}  // namespace tfc
