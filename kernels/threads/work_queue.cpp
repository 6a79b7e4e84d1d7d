#include "kernels/threads/work_queue.hpp"

#include <algorithm>
#include <bit>

namespace tfc {
namespace {

constexpr Int kSharesPerWord = 64;
constexpr auto kRelaxed = std::memory_order_relaxed;

}  // namespace

WorkQueue::Memory::Memory(Int threads)
    : shares_(threads), open_(ceil_div(threads, kSharesPerWord)), caches_(threads) {}

// The barrier orders all that the items stand for, so nothing here needs to.
WorkQueue::WorkQueue(Memory& memory, Int threads, Int count, Int least_taken)
    : memory_(&memory), threads_(threads), count_(count), least_taken_(least_taken) {
  for (Int thread = 0; thread < threads; ++thread)
    memory.shares_[thread].value.store(first_share_of(thread), kRelaxed);
  for (Int first = 0; first < threads; first += kSharesPerWord) {
    const Int absent = std::max<Int>(first + kSharesPerWord - threads, 0);
    memory.open_[first / kSharesPerWord].value.store(UINT64_MAX >> absent, kRelaxed);
  }
}

void WorkQueue::forbid_stealing() {
  for (auto& word : memory_->open_) word.value.store(0, kRelaxed);
  least_taken_ = count_ + 1;
}

WorkQueue::Items WorkQueue::first_share_of(Int thread) const {
  const auto [begin, end] = share_of(count_, threads_, thread);
  return {.begin = static_cast<std::uint32_t>(begin), .end = static_cast<std::uint32_t>(end)};
}

bool WorkQueue::is_worth_halving(Items items) const {
  return ceil_div(items.end - items.begin, 2) >= least_taken_;
}

bool WorkQueue::is_worth_a_look(Int thread, Items items) const {
  if (is_worth_halving(items)) return true;
  const Items first = first_share_of(thread);
  return items.begin < items.end && items.begin == first.begin && items.end == first.end;
}

void WorkQueue::set_open(Int thread, bool is_open) {
  std::atomic<std::uint64_t>& word = memory_->open_[thread / kSharesPerWord].value;
  const std::uint64_t bit = std::uint64_t{1} << (thread % kSharesPerWord);
  is_open ? word.fetch_or(bit, kRelaxed) : word.fetch_and(~bit, kRelaxed);
}

std::optional<Int> WorkQueue::next_shared(Int thread) {
  std::atomic<Items>& own = memory_->shares_[thread].value;
  for (Items items = own.load(kRelaxed); items.begin < items.end;) {
    const Items rest{.begin = items.begin + 1, .end = items.end};
    if (!own.compare_exchange_weak(items, rest, kRelaxed)) continue;
    // A share closes before its last item is done, or the first thread to finish would visit all.
    if (!is_worth_halving(rest) && is_worth_a_look(thread, items)) set_open(thread, false);
    return items.begin;
  }
  while (const std::optional<Int> victim = victim_for(thread)) {
    if (const std::optional<Int> item = steal(thread, *victim)) return item;
  }
  return std::nullopt;
}

/// The next open share after the thief's own, so that thieves spread out.
std::optional<Int> WorkQueue::victim_for(Int thief) const {
  std::optional<Int> best;
  Int least_distance = 2 * threads_;
  for (Int first = 0; first < threads_; first += kSharesPerWord) {
    std::uint64_t open = memory_->open_[first / kSharesPerWord].value.load(kRelaxed);
    for (; open != 0; open &= open - 1) {
      const Int victim = first + std::countr_zero(open);
      const bool is_far = memory_->cache_of(victim) != memory_->cache_of(thief);
      const Int distance =
          victim - thief + (victim < thief ? threads_ : 0) + (is_far ? threads_ : 0);
      if (victim == thief || distance >= least_distance) continue;
      least_distance = distance;
      best = victim;
    }
  }
  return best;
}

std::optional<Int> WorkQueue::steal(Int thief, Int victim) {
  std::atomic<Items>& other = memory_->shares_[victim].value;
  const Items untouched = first_share_of(victim);
  for (Items items = other.load(kRelaxed); is_worth_a_look(victim, items);) {
    const bool has_begun = items.begin != untouched.begin || items.end != untouched.end;
    const std::uint32_t middle = items.begin + (has_begun ? (items.end - items.begin) / 2 : 0);
    const Items left{.begin = items.begin, .end = middle};
    if (!other.compare_exchange_weak(items, left, kRelaxed)) continue;
    if (!is_worth_halving(left)) set_open(victim, false);
    const Items taken{.begin = middle + 1, .end = items.end};
    memory_->shares_[thief].value.store(taken, kRelaxed);
    if (is_worth_halving(taken)) set_open(thief, true);
    return middle;
  }
  set_open(victim, false);
  return std::nullopt;
}

}  // namespace tfc
