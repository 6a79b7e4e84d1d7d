// From the words of the command line to a subcommand, and from its outcome to an exit status.
#pragma once

#include <span>

namespace tfc {

/// Returns 0 when done, 1 for a refusal, and 2 for wrong usage.
int run_command_line(std::span<char*> words);

/// The same for `tfc-run`.
int run_runner_line(std::span<char*> words);

}  // namespace tfc
