// Tells the numbers that stand for sizes which vary. See size.hpp.
#pragma once

#include "support/integers.hpp"

namespace tfc {

/// The compiler's tags begin here, and those of a plan at twice this.
inline constexpr Int kFirstTag = Int{1} << 61;
inline constexpr Int kFirstStoredTag = 2 * kFirstTag;

constexpr bool is_tag(Int number) { return number >= kFirstTag; }

}  // namespace tfc
