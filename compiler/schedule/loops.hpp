// Makes the steps of loops' bodies part of one schedule.
#pragma once

#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// Puts each loop's body, as `schedule_of` makes it, in the loop's place.
void expand_loops(Schedule& schedule, const std::function<Schedule(const Graph&)>& schedule_of);

}  // namespace tfc
