// Which of a plan's variants this machine runs.
#pragma once

#include "runtime/load/load_options.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// The number of the best variant that this release knows, the options allow and the CPU has. If
/// there is none it is the least, of the right architecture if it can be, for which the loader then
/// gives the reason.
Int best_variant(std::span<const StoredTarget> targets, const LoadOptions& options);

/// Reads that variant of a plan's file.
PlanContents read_best_variant(Bytes file, const LoadOptions& options);

/// Fails, with the remedy, unless the options allow `isa` and the CPU has it.
void require_allowed(const Isa& isa, const LoadOptions& options);

}  // namespace tfc
