// What the mapping of MapCase holds, in int32 words: the number of its CaseRuns, those in order,
// and then the contexts.
//
// Only the mapping to lower case has contexts, since they decide whether a sigma ends a word. Each
// is a code point times kCaseContexts, plus the CaseContext of those from there to the next.
#pragma once

#include "kernels/contract/utf8.hpp"

namespace tfc {

/// Every `step`th code point from `first` to `last` changes. Of ASCII, only the first run has any.
struct CaseRun {
  CodePoint first = 0;
  CodePoint last = 0;
  std::int32_t step = 1;
  /// What is added to the code point.
  std::int32_t distance = 0;
  /// Those that follow it, or 0.
  std::array<CodePoint, 2> more{};
};

inline constexpr Int kCaseRunWords = sizeof(CaseRun) / sizeof(std::int32_t);

/// Whether a character is a part of a word, or is passed over as accents are.
enum class CaseContext : std::uint8_t { kOther, kCased, kIgnorable };
inline constexpr std::int32_t kCaseContexts = 3;

}  // namespace tfc
