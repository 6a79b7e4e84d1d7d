// The CPUs that this process may use, and which of them share a core or a cache.
#pragma once

#include <string>

#include "support/integers.hpp"

namespace tfc {

/// No count of cores here is greater.
inline constexpr Int kMostCores = 1024;

/// The cores that this process may keep busy, given its affinity and its cgroups' quotas. `root`
/// is where /proc and /sys lie.
Int usable_cores(const std::string& root = "/");

}  // namespace tfc
