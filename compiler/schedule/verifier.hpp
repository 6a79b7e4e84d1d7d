// Checks that each step of a schedule reads the values that the graph means.
#pragma once

#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// Fails unless every step, every iteration of a loop and every output finds the values that
/// `graph` means in its slots, and the state is written last. The time is about linear in the
/// schedule's size.
void verify(const Graph& graph, const Schedule& schedule);

}  // namespace tfc
