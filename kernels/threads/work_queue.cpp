#include "kernels/threads/work_queue.hpp"

#include <atomic>

namespace tfc {

WorkQueue::WorkQueue(std::span<Share> shares, Int count, Int least_taken)
    : shares_(shares), count_(count), least_taken_(least_taken) {
  for (Int thread = 0; thread < std::ssize(shares); ++thread)
    shares_[thread].items = first_share_of(thread);
}

WorkQueue::Items WorkQueue::first_share_of(Int thread) const {
  const auto [begin, end] = share_of(count_, std::ssize(shares_), thread);
  return {.begin = static_cast<std::uint32_t>(begin), .end = static_cast<std::uint32_t>(end)};
}

std::optional<Int> WorkQueue::next(Int thread) {
  const Int threads = std::ssize(shares_);
  if (Items& items = shares_[0].items; threads == 1) {
    return items.begin < items.end ? std::optional<Int>(items.begin++) : std::nullopt;
  }
  const std::atomic_ref own(shares_[thread].items);
  for (Items items = own.load(); items.begin < items.end;) {
    if (own.compare_exchange_weak(items, {.begin = items.begin + 1, .end = items.end}))
      return items.begin;
  }
  for (Int distance = 1; distance < threads; ++distance) {
    const Int victim = (thread + distance) % threads;
    const std::atomic_ref other(shares_[victim].items);
    for (Items items = other.load(); items.begin < items.end;) {
      const Items untouched = first_share_of(victim);
      const bool has_begun = items.begin != untouched.begin || items.end != untouched.end;
      if (has_begun && ceil_div(items.end - items.begin, 2) < least_taken_) break;
      const std::uint32_t middle = items.begin + (has_begun ? (items.end - items.begin) / 2 : 0);
      if (!other.compare_exchange_weak(items, {.begin = items.begin, .end = middle})) continue;
      own.store({.begin = middle + 1, .end = items.end});
      return middle;
    }
  }
  return std::nullopt;
}

}  // namespace tfc
