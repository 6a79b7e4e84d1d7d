// A plan that is ready to run on this machine: validated, and with a routine for every step of
// fixed sizes. It is immutable once made.
#pragma once

#include <memory>

#include "kernels/onednn/library.hpp"
#include "runtime/load/entry_loader.hpp"

namespace tfc {

class LoadedPlan {
 public:
  static std::shared_ptr<const LoadedPlan> from_file(const std::string& path,
                                                     const LoadOptions& options = {});
  /// Unless the options ask for a copy, `file` must be aligned and outlive the plan.
  static std::shared_ptr<const LoadedPlan> from_memory(Bytes file, const LoadOptions& options = {});
  /// `owner` keeps the weights alive.
  LoadedPlan(PlanContents contents, std::shared_ptr<const void> owner,
             const LoadOptions& options = {});

  const PlanContents& contents() const { return contents_; }
  const std::vector<LoadedEntry>& entries() const { return entries_; }
  /// The first one for an empty name.
  const LoadedEntry& entry(std::string_view name) const;
  Int threads() const { return target_.threads; }
  /// That of the variant that was loaded.
  const Isa& isa() const { return target_.isa; }
  /// That of the file's least variant.
  Isa least_isa() const;
  /// OpenMP's team, on which an entry with threaded oneDNN steps runs its other steps too.
  ThreadPool openmp_pool(const LoadedEntry& loaded) const;
  /// For the entry's ranged steps.
  PrepareOptions prepare_options(const LoadedEntry& loaded) const;
  Int state_bytes() const;
  Int repacked_bytes() const { return weights_->repacked_bytes(); }
  /// Empty, or what is slower on this machine than the plan meant it to be.
  std::string note() const;

 private:
  void load_entries();

  PlanContents contents_;
  std::shared_ptr<const void> owner_;
  LoadOptions options_;
  Target target_;
  OnednnLibrary onednn_;
  std::optional<LoadedWeights> weights_;
  std::vector<LoadedEntry> entries_;
  Replacements replacements_;
};

}  // namespace tfc
