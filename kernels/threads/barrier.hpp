// How a team's owner starts its workers on a job, and learns that they have finished. It writes one
// word, the epoch, and reads one counter, however many the workers are.
#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "kernels/threads/futex.hpp"
#include "support/integers.hpp"
#include "support/platform/control_word.hpp"

namespace tfc {

/// A job has a call for each of its threads. Thread 0 is the owner. Any other call belongs to
/// whoever claims it first: its worker, or the owner, which so waits for no worker that has not
/// begun. Once the barrier is made, nothing here allocates or takes a lock.
class Barrier {
 public:
  struct Job {
    const void* closure = nullptr;
    void (*body)(const void* closure, Int thread) = nullptr;
    ControlWord control_word{};
    /// What the threads of a later job will read, each an equal share.
    std::span<const std::byte> upcoming;
    Int threads = 1;
  };

  explicit Barrier(Int threads) : claims_(threads) {}

  /// For how long a waiting thread spins before it sleeps. At first it does not.
  void set_patience(std::chrono::microseconds patience) {
    patience_.store(patience, std::memory_order_relaxed);
  }

  // For the owner.

  /// Offers a call to each worker of the job. The last job must have ended.
  void start(const Job& job);
  /// Whether `workers` more arrive within about a microsecond. If so, they count as awaited.
  bool arrive_soon(Int workers);
  /// Claims the call of `thread`, unless its worker has.
  bool take_back(Int thread) { return claim(thread, epoch_.load(std::memory_order_relaxed)); }
  /// Waits for `workers` more to arrive.
  void await_arrivals(Int workers);
  /// Ends the workers' waiting for good.
  void stop();

  // For a worker.

  /// Whether a call for `thread` is on offer.
  bool has_call(Int thread) const { return offers(epoch_.load(std::memory_order_relaxed), thread); }
  /// Waits until it has claimed a call for `thread`, and gives its job. Null after `stop`.
  const Job* next_job(Int thread);
  /// Follows each call, and the worker's start.
  void arrive();

 private:
  /// It grows with each job, and has the job's threads in its low bits.
  using Epoch = std::uint64_t;
  /// The last epoch in which a thread's call was claimed. It stays in that worker's cache.
  struct alignas(64) Claim {
    std::atomic<Epoch> epoch = 0;
  };

  bool offers(Epoch epoch, Int thread) const;
  bool claim(Int thread, Epoch epoch);
  void wake_workers(Int threads);
  template <class Predicate>
  bool spin_until(const Predicate& holds) const;

  // Each group has a cache line: what the owner writes, what the workers write, and the rest.
  alignas(64) std::atomic<Epoch> epoch_ = 0;
  Job job_;

  alignas(64) Futex arrivals_ = 0;
  std::atomic<bool> owner_sleeps_ = false;

  /// A bit for each worker that sleeps. The highest stands for all the later workers too.
  alignas(64) Futex sleepers_ = 0;
  std::atomic<std::chrono::microseconds> patience_;
  std::vector<Claim> claims_;

  /// The arrivals that the owner has seen. Only it uses this.
  alignas(64) std::uint32_t awaited_ = 0;
};

}  // namespace tfc
