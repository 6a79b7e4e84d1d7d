// A validated plan with a prepared routine for every step. It is immutable once made.
#pragma once

#include "kernels/kernel.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// Where a tensor lies. A weight's address is known at load; the others depend on the context.
struct Place {
  Space space = Space::Internal;
  Int port = 0;
  Int offset = 0;
  const std::byte* weight = nullptr;
};

/// A kernel step, or with an empty routine the test of an `if`, whose only place is its condition.
struct Instruction {
  Routine routine;
  std::vector<Place> places;
  /// The instructions to pass over when the condition is false.
  Int body_length = 0;
  const StoredStep* step = nullptr;
};

struct LoadedEntry {
  const Entry* entry = nullptr;
  std::vector<Instruction> instructions;
  Int scratch_bytes = 0;
  bool runs_onednn = false;
};

class LoadedPlan {
 public:
  /// `threads` of 0 is the plan's own count, capped by the usable cores.
  static std::shared_ptr<const LoadedPlan> from_file(const std::string& path, Int threads = 0);

  /// `owner` keeps the weights alive.
  LoadedPlan(PlanContents contents, std::shared_ptr<const void> owner, Int threads = 0);

  const std::vector<LoadedEntry>& entries() const { return entries_; }
  /// The first one for an empty name.
  const LoadedEntry& entry(std::string_view name) const;
  Int threads() const { return target_.threads; }
  /// Empty, or what had to be redone for this machine.
  std::string note() const;

 private:
  void load_steps(const std::vector<std::unique_ptr<StoredStep>>& steps, LoadedEntry& loaded);
  Instruction load_kernel_step(const Entry& entry, const StoredStep& stored);
  Place place_of(const StoredTensor& tensor) const;

  PlanContents contents_;
  std::shared_ptr<const void> owner_;
  Target target_;
  std::vector<LoadedEntry> entries_;
  std::vector<Buffer> repacked_;
  Int replaced_kernels_ = 0;
};

}  // namespace tfc
