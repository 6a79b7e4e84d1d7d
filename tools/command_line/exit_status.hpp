// How a command line ends: with a status, and a message in the format that was asked for.
#pragma once

#include <CLI/CLI.hpp>
#include <span>

namespace tfc {

void add_messages_flag(CLI::App& command);

/// Parses `words`, which runs the callbacks of `app`. The status is 1 for a refusal, and 2 for
/// wrong usage.
int parse_and_run(CLI::App& app, std::span<char*> words);

}  // namespace tfc
