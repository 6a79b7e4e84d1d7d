// Checks that no two live tensors overlap in the arena.
#pragma once

#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// Fails if a step touches a storage after another has been laid over it, given the offset of each.
/// The marks of a loop touch all that must outlast an iteration.
void verify_arena(const Schedule& schedule, const Ints& offsets);

}  // namespace tfc
