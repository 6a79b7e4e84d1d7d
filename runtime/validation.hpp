// Checks that running a plan cannot reach outside its memory.
#pragma once

#include "schema/plan_file.hpp"

namespace tfc {

/// Fails on a plan that needs a later release, or whose steps, tensors and sizes do not agree.
void validate(const StoredPlan& plan, Int weight_bytes);

}  // namespace tfc
