// A step whose sizes vary. It is checked and prepared anew for each of their values.
#pragma once

#include "kernels/contract/kernel.hpp"

namespace tfc {

/// Where ranged steps are prepared.
struct Host {
  Target target;
  Kernels kernels;
  /// That any one tensor may have.
  Int most_bytes = 0;
};

struct PreparedStep {
  const Kernel* kernel = nullptr;
  /// It has no `run` if there is nothing to compute.
  Routine routine;
  /// What each tensor needs from its address on. 0 for a weight.
  Ints span_bytes;
};

/// All steps that differ only in their addresses and in which sizes they mean are one of these.
struct RangedStep {
  /// Its tags count up from the first, in the order in which they appear.
  Step step;
  const Kernel* kernel = nullptr;
  /// How its constants lie in memory, by tensor. They are packed once, for all sizes.
  std::map<Int, Layout> weights;
  /// The inputs that lie where the result goes.
  Ints overwritten;

  /// With `values` for its tags. It fails if they break a shape rule.
  PreparedStep prepare(std::span<const Int> values, const Host& host) const;

  bool operator==(const RangedStep&) const = default;
};

/// Renumbers the step's tags as a RangedStep has them, and returns what they were.
Ints renumber_tags(Step& step);

/// See PreparedStep.
Ints span_bytes_of(const Step& step);

}  // namespace tfc
