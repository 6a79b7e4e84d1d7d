#pragma once

#include "kernels/contract/step.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// A plan's step in the kernels' terms.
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
  /// The step with no tags: at the sizes of its probe, if it is ranged. Nothing if it has none.
  std::optional<Step> example() const;

  /// The inputs that lie exactly where the step's one result goes. It fails on any other overlap
  /// in the example.
  Ints overwritten_inputs() const;

 private:
  const StoredStep* stored_;
};

}  // namespace tfc
