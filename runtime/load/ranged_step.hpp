// A step whose sizes vary. It is checked and prepared anew for each of their values.
#pragma once

#include "kernels/contract/kernel.hpp"

namespace tfc {

/// All but oneDNN's, whose primitives are slow to make and want other packings at other sizes.
Kernels kernels_for_ranges(Kernels kernels);

struct PrepareOptions {
  Target target;
  Kernels kernels;
  /// The limit on any one tensor.
  Int most_bytes = 0;
};

struct PreparedStep {
  const Kernel* kernel = nullptr;
  /// Has no `run` if there is nothing to compute.
  Routine routine;
  /// The bytes that each tensor needs from its address on. 0 for a weight.
  Ints span_bytes;
};

/// Steps that differ only in their addresses and in their tags share one, and so their routines.
struct RangedStep {
  /// Its tags count up from the first, in the order in which they appear.
  Step step;
  const Kernel* kernel = nullptr;
  /// How its constants lie in memory, by tensor. They are packed once, for all sizes.
  std::map<Int, Layout> weights;
  /// The inputs that lie where the result goes.
  Ints overwritten;
  /// Only for a row update: the rows that its log has room for.
  std::optional<Int> most_rows;

  /// Fails if `values`, which stand for its tags, break a shape rule. Unless it fails, it allocates
  /// only from `memory`, which must outlive the result.
  PreparedStep prepare(std::span<const Int> values, const PrepareOptions& options,
                       std::pmr::memory_resource& memory) const;

  bool operator==(const RangedStep&) const = default;
};

/// Renumbers the step's tags as a RangedStep has them, and returns what they were.
Ints renumber_tags(Step& step);

/// See PreparedStep.
Ints span_bytes_of(const Step& step);

}  // namespace tfc
