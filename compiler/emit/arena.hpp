// Gives each of a schedule's storages its place in the arena.
#pragma once

#include "compiler/memory/planner.hpp"
#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// The offset of each of the schedule's storages. With `in_place`, a result takes over the memory
/// of an input that dies in its step, where the kernel allows it.
MemoryPlan plan_arena(const Schedule& schedule, bool in_place);

}  // namespace tfc
