#pragma once

#include "compiler/options.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// Names the nodes of portable steps if they are estimated at over a fifth of the entry's time.
/// Otherwise it is empty. A branch or a loop's body counts as running once.
std::string slow_steps_note(const Entry& entry, const CompileOptions& options);

}  // namespace tfc
