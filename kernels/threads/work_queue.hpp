// Shares items among threads that may not be equally fast, as on shared or hybrid CPUs.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

/// Each thread goes through an equal share of the items in order. One that has finished takes over
/// the later half of what another has left, or all of it if that other has not begun. It looks only
/// at the shares that are marked as open, and first at those of threads in its own L3 cache.
class WorkQueue {
 public:
  struct alignas(8) Items {
    std::uint32_t begin;
    std::uint32_t end;
  };

  /// The state of one queue at a time, for up to `threads` threads.
  class Memory {
   public:
    explicit Memory(Int threads);

    /// Notes the L3 cache of the CPU that `thread` runs on.
    void place(Int thread, Int cache) {
      if (cache_of(thread) != cache)
        caches_[thread].store(static_cast<std::uint16_t>(cache), std::memory_order_relaxed);
    }

   private:
    friend WorkQueue;

    template <class Value>
    struct alignas(64) Line {
      std::atomic<Value> value;
    };

    Int cache_of(Int thread) const { return caches_[thread].load(std::memory_order_relaxed); }

    /// What each thread has left.
    std::vector<Line<Items>> shares_;
    /// A bit for each share that is worth a look. It is a hint: each thread ends its own share.
    std::vector<Line<std::uint64_t>> open_;
    std::vector<std::atomic<std::uint16_t>> caches_;
  };

  /// For one thread. `count` is below 2^32.
  explicit WorkQueue(Int count) : count_(count) {}
  /// A thread takes over no fewer than `least_taken` items.
  WorkQueue(Memory& memory, Int threads, Int count, Int least_taken = 1);

  /// Leaves each thread its own share.
  void forbid_stealing();

  std::optional<Int> next(Int thread) {
    if (memory_ != nullptr) return next_shared(thread);
    return next_alone_ < count_ ? std::optional(next_alone_++) : std::nullopt;
  }

 private:
  Items first_share_of(Int thread) const;
  bool is_worth_halving(Items items) const;
  bool is_worth_a_look(Int thread, Items items) const;
  void set_open(Int thread, bool is_open);
  std::optional<Int> next_shared(Int thread);
  std::optional<Int> victim_for(Int thief) const;
  std::optional<Int> steal(Int thief, Int victim);

  Memory* memory_ = nullptr;
  Int threads_ = 1;
  Int count_;
  Int least_taken_ = 1;
  Int next_alone_ = 0;
};

}  // namespace tfc
