#include "kernels/threads/barrier.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "support/platform/cpu.hpp"

namespace tfc {
namespace {

/// Some microseconds, which is longer than most waits.
constexpr int kPausesBetweenYields = 256;
constexpr int kPausesBeforeTakingBack = 24;

/// An epoch modulo this is its job's threads.
constexpr std::uint64_t kEpochStep = 1U << 16U;
constexpr std::uint64_t kStopEpoch = UINT64_MAX;

std::uint32_t sleeper_bit(Int thread) { return 1U << std::min<Int>(thread, 31); }

}  // namespace

template <class Predicate>
bool Barrier::spin_until(const Predicate& holds) const {
  using Clock = std::chrono::steady_clock;
  if (holds()) return true;
  const auto start = Clock::now();
  for (auto now = start; now - start < patience_.load(std::memory_order_relaxed);
       now = Clock::now()) {
    for (int pause = 0; pause < kPausesBetweenYields; ++pause) {
      if (holds()) return true;
      pause_cpu();
    }
    // The thread that this one waits for may be waiting for this core.
    sched_yield();
  }
  return false;
}

void Barrier::start(const Job& job) {
  const Epoch last = epoch_.load(std::memory_order_relaxed);
  job_ = job;
  epoch_.store((last / kEpochStep + 1) * kEpochStep + job.threads);
  wake_workers(job.threads);
}

void Barrier::stop() {
  epoch_.store(kStopEpoch);
  wake_workers(std::ssize(claims_));
}

void Barrier::wake_workers(Int threads) {
  const std::uint32_t wanted = 2 * sleeper_bit(threads - 1) - 1;
  if ((sleepers_.load() & wanted) == 0) return;
  sleepers_.fetch_and(~wanted);
  wake_sleepers_on(sleepers_, wanted);
}

bool Barrier::offers(Epoch epoch, Int thread) const {
  return std::cmp_greater(epoch % kEpochStep, thread) &&
         epoch > claims_[thread].epoch.load(std::memory_order_relaxed);
}

/// A job ends only when all its calls are claimed. So a worker that has read an old epoch fails.
bool Barrier::claim(Int thread, Epoch epoch) {
  std::atomic<Epoch>& claimed = claims_[thread].epoch;
  Epoch last = claimed.load(std::memory_order_relaxed);
  return last < epoch && claimed.compare_exchange_strong(last, epoch);
}

const Barrier::Job* Barrier::next_job(Int thread) {
  Epoch epoch = 0;
  const auto has_call = [&] { return offers(epoch = epoch_.load(), thread); };
  for (const std::uint32_t bit = sleeper_bit(thread);;) {
    if (!spin_until(has_call)) {
      const std::uint32_t sleepers = sleepers_.fetch_or(bit) | bit;
      if (!has_call()) sleep_on(sleepers_, sleepers, bit);
    } else if (epoch == kStopEpoch) {
      // By setting a bit that it shares, this worker may have hidden the stop from another.
      wake_workers(std::ssize(claims_));
      return nullptr;
    } else if (claim(thread, epoch)) {
      return &job_;
    }
  }
}

void Barrier::arrive() {
  arrivals_.fetch_add(1);
  if (owner_sleeps_.load()) wake_sleepers_on(arrivals_);
}

bool Barrier::arrive_soon(Int workers) {
  const auto all = static_cast<std::uint32_t>(awaited_ + workers);
  for (int pause = 0; arrivals_.load() != all; ++pause) {
    if (pause == kPausesBeforeTakingBack) return false;
    pause_cpu();
  }
  awaited_ = all;
  return true;
}

void Barrier::await_arrivals(Int workers) {
  awaited_ += workers;
  if (spin_until([&] { return arrivals_.load() == awaited_; })) return;
  owner_sleeps_.store(true);
  for (std::uint32_t count = arrivals_.load(); count != awaited_; count = arrivals_.load())
    sleep_on(arrivals_, count);
  owner_sleeps_.store(false);
}

}  // namespace tfc
