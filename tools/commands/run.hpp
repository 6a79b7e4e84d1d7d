// The commands that need only libruntime's C API. They throw to refuse.
#pragma once

#include "tools/commands/run_arguments.hpp"

namespace tfc {

/// `tfc run`, and `tfc-run`.
void run_command(const RunArguments& arguments);

/// `tfc-run --bench`: like `tfc bench`, but with no profile and no trace.
void time_command(const BenchArguments& arguments);

}  // namespace tfc
