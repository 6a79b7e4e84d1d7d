// The CPUs that this process may use, and which of them share a core or a cache.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

/// No count of cores here is greater.
inline constexpr Int kMostCores = 1024;

struct Topology {
  /// A core and a cache are each named by the lowest number of a CPU in them.
  struct Cpu {
    Int number = 0;
    Int core = 0;
    Int l3_cache = 0;

    bool operator==(const Cpu&) const = default;
  };

  std::vector<Cpu> cpus;

  /// Of the CPUs with these numbers. `root` is where /sys lies. Where that does not tell, a CPU is
  /// a core, and all share one cache.
  static Topology read(std::span<const Int> numbers, const std::string& root = "/");
  /// Of the CPUs that the calling thread may run on.
  static Topology of_this_thread();

  Int core_count() const;
  Int l3_cache_count() const;
};

/// The CPUs that this process may keep busy, given its affinity and its cgroups' quotas. Each
/// hyperthread counts. `root` is where /proc and /sys lie.
Int usable_cores(const std::string& root = "/");

/// The same, but the hyperthreads of a core count once, since they share its vector units.
Int physical_cores();

}  // namespace tfc
