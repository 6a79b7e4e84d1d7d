// Turns the steps of a plan's entries into instructions, with a kernel and a routine for each.
#pragma once

#include "runtime/load/load_options.hpp"
#include "runtime/load/loaded_entry.hpp"
#include "runtime/load/loaded_weights.hpp"

namespace tfc {

/// The steps that have another kernel than the plan names.
struct Replacements {
  Int steps = 0;
  /// Those of them that fell to the portable kernel.
  Int slow_steps = 0;
};

class EntryLoader {
 public:
  /// For a validated plan. The options and the weights must outlive the loader.
  EntryLoader(const StoredPlan& plan, const LoadOptions& options, const Target& target,
              LoadedWeights& weights);

  LoadedEntry load(const Entry& entry);
  /// Fails if a context of the entry, the weights so far and `more` bytes exceed the limit.
  void check_memory(const LoadedEntry& loaded, Int more = 0) const;
  const Replacements& replacements() const { return replacements_; }

 private:
  void load_steps(const std::vector<std::unique_ptr<StoredStep>>& steps, LoadedEntry& loaded);
  Instruction load_kernel_step(LoadedEntry& loaded, const StoredStep& stored);
  Choice choice_for(const StoredStep& stored, const Step& step, const Ints& overwritten,
                    const Kernels& kernels);
  Place place_of(const StoredTensor& tensor) const;

  const StoredPlan* plan_;
  const LoadOptions* options_;
  Kernels ranged_kernels_;
  Target target_;
  LoadedWeights* weights_;
  Replacements replacements_;
};

/// Of the ports at their greatest shapes.
Int bytes_of_ports(const Entry& entry, const std::vector<std::unique_ptr<Port>>& ports);

}  // namespace tfc
