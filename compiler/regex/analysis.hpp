// What a pattern's tree tells of its matches.
#pragma once

#include "compiler/regex/syntax.hpp"

namespace tfc::regex {

/// No match has fewer bytes.
Int shortest_match(const Pattern& pattern);

/// Whether it repeats, with no limit, a part that would rather match nothing than something. Which
/// match RE2 then finds depends on how it has arranged its own instructions.
bool has_unsettled_loop(const Pattern& pattern);

}  // namespace tfc::regex
