// The kinds of flag that several subcommands have, declared to CLI11.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <limits>

#include "compiler/frontends/frontend.hpp"
#include "tools/arrays/array.hpp"

namespace tfc {

/// Runs `read`, and turns its Failure into wrong usage of `flag`.
void as_value_of(const std::string& flag, const std::function<void()>& read);

/// A flag that may be repeated, and acts in the order of the command line.
CLI::Option* add_repeated(CLI::App& command, const std::string& flag, const std::string& form,
                          const std::string& help,
                          const std::function<void(const std::string&)>& action);

/// Every flag that takes a number goes through these two. CLI11 would read 010 as 8, and 0,001
/// as 1.
void add_count(CLI::App& command, const std::string& flag, Int& count, const std::string& help,
               Int most = std::numeric_limits<Int>::max());
void add_amount(CLI::App& command, const std::string& flag, const std::string& form,
                const std::string& help, const std::function<void(double)>& action);

void add_files(CLI::App& command, const std::string& flag, std::vector<NamedFile>& files,
               const std::string& help);
void add_model_choice(CLI::App& command, ModelChoice& choice);
void add_max_iterations(CLI::App& command, Int& limit);
void add_threads(CLI::App& command, Int& threads, const std::string& help);

}  // namespace tfc
