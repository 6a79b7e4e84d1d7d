#include "kernels/threads/work_queue.hpp"

#include <atomic>

namespace tfc {

WorkQueue::WorkQueue(std::span<Share> shares, Int count, Int least_taken)
    : shares_(shares), least_taken_(least_taken) {
  const Int threads = std::ssize(shares);
  for (Int thread = 0; thread < threads; ++thread) {
    const auto [begin, end] = share_of(count, threads, thread);
    shares_[thread].items = {.begin = static_cast<std::uint32_t>(begin),
                             .end = static_cast<std::uint32_t>(end)};
  }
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
    const std::atomic_ref other(shares_[(thread + distance) % threads].items);
    for (Items items = other.load(); ceil_div(items.end - items.begin, 2) >= least_taken_;) {
      const std::uint32_t middle = items.begin + (items.end - items.begin) / 2;
      if (!other.compare_exchange_weak(items, {.begin = items.begin, .end = middle})) continue;
      own.store({.begin = middle + 1, .end = items.end});
      return middle;
    }
  }
  return std::nullopt;
}

}  // namespace tfc
