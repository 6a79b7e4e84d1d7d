// Changes to a plan's metadata that validation has a fair chance to pass.
#pragma once

#include "fuzz/dice.hpp"
#include "schema/plan_file.hpp"

namespace tfc::fuzz {

/// Changes one step's kernel, ops, operands, shapes or layouts, or the order of the steps.
void mutate_structure(StoredPlan& plan, Dice& dice);

/// Gives each result the type that its op's rule wants, and each tensor that changes room.
void mend(StoredPlan& plan, std::string& weights);

}  // namespace tfc::fuzz
