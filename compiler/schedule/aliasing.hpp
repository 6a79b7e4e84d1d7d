// Removes the copies of concats and slices.
#pragma once

#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// Lets producers write into their concats and readers read in place of a slice, where that costs
/// less than the copy.
void alias_parts(Schedule& schedule, const CompileOptions& options);

}  // namespace tfc
