// The flags of `tfc compile`, most of which `tfc verify` takes too.
#pragma once

#include <CLI/CLI.hpp>

#include "tools/commands/compile_arguments.hpp"

namespace tfc {

/// The model, and how it is cut and compiled.
void add_compile_flags(CLI::App& command, CompileArguments& arguments);

/// The files to write, and what to report meanwhile.
void add_result_flags(CLI::App& command, CompileArguments& arguments);

}  // namespace tfc
