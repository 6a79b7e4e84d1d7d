#pragma once

#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// Adds the steps that give the assigned variables their new values. They come last, so that a run
/// which fails leaves the state as it was. Every slot must already lie in its final storage.
void commit_state(const Graph& graph, Schedule& schedule);

}  // namespace tfc
