// Shares items among threads that may not be equally fast, as on shared or hybrid CPUs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "support/integers.hpp"

namespace tfc {

/// Each thread goes through an equal share of the items in order. One that has finished takes over
/// the later half of what another has left, or all of it if that other has not begun.
class WorkQueue {
 public:
  struct alignas(8) Items {
    std::uint32_t begin;
    std::uint32_t end;
  };
  /// What one thread has left, on a cache line of its own.
  struct alignas(64) Share {
    Items items;
  };

  /// The queue keeps its state in `shares`, one for each thread. A thread takes over no fewer than
  /// `least_taken` items. `count` is below 2^32.
  WorkQueue(std::span<Share> shares, Int count, Int least_taken = 1);

  std::optional<Int> next(Int thread);

 private:
  Items first_share_of(Int thread) const;

  std::span<Share> shares_;
  Int count_;
  Int least_taken_;
};

}  // namespace tfc
