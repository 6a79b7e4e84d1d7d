// How `tfc bench` and `inspect` open a plan. They look at its steps, which the C API does not show.
#pragma once

#include "runtime/run/executor.hpp"
#include "tools/commands/run_arguments.hpp"

namespace tfc {

/// Loads a plan, and passes on its note to the user.
std::shared_ptr<const LoadedPlan> load_plan(const RunArguments& arguments);

/// The entry is the one that is named, or else the first that takes the shapes of the input files.
ExecutorOptions executor_options(const StoredPlan& plan, const RunArguments& arguments);

}  // namespace tfc
