// The flags of the commands that run a plan.
#pragma once

#include <CLI/CLI.hpp>

#include "tools/commands/run_arguments.hpp"

namespace tfc {

void add_run_flags(CLI::App& command, RunArguments& arguments);
void add_shapes(CLI::App& command, RunArguments& arguments);
/// --output and --repeat.
void add_output_flags(CLI::App& command, RunArguments& arguments);
/// --shape, --seconds and --json.
void add_timing_flags(CLI::App& command, BenchArguments& arguments);

}  // namespace tfc
