// Makes the deterministic automaton of a pattern.
#pragma once

#include "compiler/regex/instructions.hpp"

namespace tfc::regex {

/// The transitions, or none if they would be too many. It also fills in what `header` says of
/// columns, rows and starts.
std::vector<std::int32_t> table_of(const Automaton& automaton, Header& header);

}  // namespace tfc::regex
