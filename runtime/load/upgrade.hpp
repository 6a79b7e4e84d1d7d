// Brings a plan of an earlier release into the form that today's compiler writes. All that opens
// old plans is here, so the rest of the runtime knows only that form.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// Upgrades what does not depend on this machine. It comes before validation.
void upgrade(StoredPlan& plan);

/// Gives each step that has no config the one that its kernel prefers on `target`. That takes the
/// kernels and a validated entry, so it comes just before the entry is loaded.
void upgrade_configs(Entry& entry, const Target& target, const Kernels& kernels);

}  // namespace tfc
