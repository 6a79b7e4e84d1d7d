// All that RE2 itself is asked: whether a pattern is valid, and which characters a class has. So
// tfc has no tables of Unicode's classes, or of its case folding.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/contract/utf8.hpp"

namespace tfc::regex {

struct CodePointRange {
  CodePoint first = 0;
  CodePoint last = 0;
};

/// In order, and with gaps between them.
using CharacterClass = std::vector<CodePointRange>;

CharacterClass united(CharacterClass a, const CharacterClass& b);

/// Fails with RE2's message unless it takes the pattern.
void expect_valid(std::string_view pattern);

/// The characters that `atom` matches, which is a valid pattern for a single one.
const CharacterClass& class_of(const std::string& atom);

}  // namespace tfc::regex
