// What guides a user to the right command line: examples, and advice on a mistyped subcommand.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace tfc {

/// Ends the help of the command and of its subcommands with examples.
void add_examples(CLI::App& app);

/// Throws CLI11's error, with what may have been meant, unless `word` is a subcommand or a flag.
void check_subcommand(const CLI::App& app, const std::string& word);

}  // namespace tfc
