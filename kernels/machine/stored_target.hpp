// A target in a plan.
#pragma once

#include <optional>

#include "kernels/machine/target.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// `isa` without the dot products that the features of `plan` have no use for.
Isa needed_isa(const Isa& isa, const StoredPlan& plan);

/// Nothing for the target of a later release.
std::optional<Isa> known_isa(const StoredTarget& stored);

void store_target(const Target& target, StoredPlan& plan);

/// Fails if the plan names a machine that this release does not know, or one that cannot be.
Target target_of(const StoredPlan& plan);

}  // namespace tfc
