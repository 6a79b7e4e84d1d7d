// How a plan stores a size that varies: as a tag, a number far above any extent that names one of
// the entry's sizes. A tag may stand in a shape, a stride or an op. Kernels never meet one.
#pragma once

#include "support/integers.hpp"

namespace tfc {

/// The tag of an entry's first size.
inline constexpr Int kFirstStoredTag = Int{1} << 62;

/// No extent comes near a tag, so a damaged number that does is checked as one.
constexpr bool is_tag(Int number) { return number >= kFirstStoredTag / 2; }

}  // namespace tfc
