// Compiles a regular expression, with RE2's syntax and meaning, for the op Regex.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tfc::regex {

struct Program {
  std::vector<std::int32_t> words;
  /// How many groups it saves.
  int groups = 0;
};

/// For replacing. It saves the first `groups` groups, or as many as there are.
Program program_to_search(std::string_view pattern, int groups);
/// For matching a whole string.
Program program_to_match(std::string_view pattern);

}  // namespace tfc::regex
