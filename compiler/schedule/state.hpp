// Stores the new values of state variables, in place where that is safe.
#pragma once

#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// Where a variable's new value is its old one with some rows replaced, and nothing needs the old
/// one after that, moves the new value into the variable's own memory. The runtime keeps the rows
/// that it overwrites. Concats and slices must already have been aliased.
void update_rows_in_place(const Graph& graph, Schedule& schedule);

/// Whether the step is such a replacement of rows.
bool is_row_update(const Schedule& schedule, const ScheduledStep& step);

/// Adds the steps that give the other assigned variables their new values. They come last, so that
/// a run which fails leaves the state as it was. Every slot must already lie in its final storage.
void commit_state(const Graph& graph, Schedule& schedule);

}  // namespace tfc
