// Shares items among threads that may not be equally fast, as on shared or hybrid CPUs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/target.hpp"

namespace tfc {

/// Each thread goes through an equal run of the items in order. One that has finished takes over
/// the later half of what another has left.
class WorkQueue {
 public:
  /// A thread takes over no fewer than `least_taken` items. `count` is below 2^32.
  WorkQueue(Int threads, Int count, Int least_taken = 1);

  std::optional<Int> next(Int thread);

 private:
  struct alignas(8) Items {
    std::uint32_t begin;
    std::uint32_t end;
  };
  /// On a cache line of its own.
  struct alignas(64) Run {
    Items items;
  };

  Int threads_;
  Int least_taken_;
  std::array<Run, kMaxThreads> runs_;
};

}  // namespace tfc
