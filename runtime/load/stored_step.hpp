// A step of a plan's file, unpacked into the form that kernels take.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

class UnpackedStep {
 public:
  Step step;
  /// Where each of the step's tensors lies.
  std::vector<const StoredTensor*> places;

  /// For a kernel step of a validated entry.
  UnpackedStep(const Entry& entry, const StoredStep& stored);

  bool measures() const { return step.ops[0].op.is<Measure>(); }
  /// Whether its sizes vary. Then `step` has tags.
  bool is_ranged() const { return !measures() && !step.tags().empty(); }
  /// A fixed step itself, or a ranged step at the sizes of its probe. Nothing if it has no probe.
  std::optional<Step> example() const;

  /// The inputs that lie exactly where the step's one result goes. Fails on any other overlap
  /// in the example.
  Ints overwritten_inputs() const;

 private:
  const StoredStep* stored_;
};

/// The kernel that the step names, if it is the portable one or among `kernels`. Otherwise null.
const Kernel* planned_kernel(const StoredStep& stored, const Kernels& kernels);

}  // namespace tfc
