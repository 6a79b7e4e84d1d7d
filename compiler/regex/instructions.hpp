// Makes the nondeterministic automaton of a pattern.
#pragma once

#include "compiler/regex/syntax.hpp"

namespace tfc::regex {

struct Automaton {
  std::vector<Instruction> instructions;
  Address entry = kNowhere;
};

/// It saves the places of the first `groups` groups.
Automaton automaton_of(const Pattern& pattern, int groups);

}  // namespace tfc::regex
