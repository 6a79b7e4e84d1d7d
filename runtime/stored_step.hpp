#pragma once

#include "kernels/step.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// A plan's step in the kernels' terms.
struct UnpackedStep {
  Step step;
  /// Where each of the step's tensors lies.
  std::vector<const StoredTensor*> places;

  /// For a kernel step of a validated entry.
  UnpackedStep(const Entry& entry, const StoredStep& stored);

  /// The inputs that lie exactly where the step's one result goes. It fails on any other overlap.
  Ints overwritten_inputs() const;
};

}  // namespace tfc
