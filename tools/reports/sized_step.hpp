// A plan's steps at one value of each size, as the reports show them.
#pragma once

#include "runtime/load/stored_step.hpp"
#include "runtime/run/size_values.hpp"

namespace tfc {

/// Each size that the caller or the data decide is at its bound.
SizeValues greatest_sizes(const Entry& entry);

/// Where the sizes do not suit the step, an extent that would be negative is 0.
Step step_at(const Entry& entry, const StoredStep& stored, SizeValues& sizes);
Step greatest_step(const Entry& entry, const StoredStep& stored);

}  // namespace tfc
