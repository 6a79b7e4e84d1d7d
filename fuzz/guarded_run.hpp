// Runs a fuzzed plan so that any stray access shows.
#pragma once

#include "runtime/load/loaded_plan.hpp"

namespace tfc::fuzz {

/// Keeps each execution short.
inline constexpr Int kMaxPlanBytes = Int{4} << 20;

/// Runs each entry that is little work. AddressSanitizer does not see generated code or oneDNN, so
/// all memory ends at a guard page and starts after canaries.
void run_guarded(const std::shared_ptr<const LoadedPlan>& plan);

}  // namespace tfc::fuzz
