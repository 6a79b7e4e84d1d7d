// A regular expression as a tree, read from RE2's syntax.
#pragma once

#include <optional>
#include <variant>

#include "compiler/regex/classes.hpp"
#include "kernels/contract/regex_program.hpp"

namespace tfc::regex {

struct AnyByte {};
struct Sequence {};
/// An earlier part has priority.
struct Choice {};
struct Repetition {
  int least = 0;
  std::optional<int> most;
  bool is_greedy = true;
};
struct Group {
  int number = 0;
};

struct Pattern {
  std::variant<Sequence, Choice, Repetition, Group, CharacterClass, AnyByte, Assertion> kind;
  /// A Repetition and a Group have one.
  std::vector<Pattern> parts;
};

struct ParsedPattern {
  Pattern tree;
  int groups = 0;
};

/// Fails if RE2 does not take the pattern.
ParsedPattern parse(std::string_view pattern);

}  // namespace tfc::regex
