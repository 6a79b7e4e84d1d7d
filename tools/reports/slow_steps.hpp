// The note on steps that have no fast kernel and take much of the time.
#pragma once

#include "compiler/contract/options.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// Names the nodes of portable steps if they are estimated at over a fifth of the entry's time, and
/// is empty otherwise. A branch or a loop's body counts as running once.
std::string slow_steps_note(const Entry& entry, const CompileOptions& options);

}  // namespace tfc
