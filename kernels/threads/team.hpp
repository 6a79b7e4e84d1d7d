// The threads that one context runs its steps on.
#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "kernels/threads/thread.hpp"
#include "kernels/threads/work_queue.hpp"

namespace tfc {

class Barrier;

/// Someone else's threads. `run` calls `task(argument, i)` once for each i below `count`, in any
/// order and on any threads, and returns when all are done.
struct ThreadPool {
  void (*run)(void* self, std::size_t count, void (*task)(void* argument, std::size_t index),
              void* argument) = nullptr;
  void* self = nullptr;
  /// For a pool that makes the calls in turn, to time each. A kernel writes here how many parts it
  /// is about to share among them, and no call takes over another's.
  Int* parts = nullptr;
};

/// The calling thread with workers of its own, or else a pool. One thread at a time may use it.
class Team {
 public:
  /// With no pool, starts `threads - 1` workers.
  explicit Team(Int threads, ThreadPool pool = {});
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Calls `body(thread)` for each thread below `threads`, which is at most the team's, under the
  /// caller's control word. No call may wait for another: the caller makes those that no worker
  /// has begun. It allocates nothing, and passes on an exception of any call.
  template <class Body>
  void run(Int threads, const Body& body) {
    run(threads, &body,
        [](const void* closure, Int thread) { (*static_cast<const Body*>(closure))(thread); });
  }

  /// While it lives, more work is about to come, and the workers stay awake for it.
  class Busy {
   public:
    explicit Busy(Team& team);
    ~Busy();
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;

   private:
    Team* team_;
  };

  /// Names what a later run will read, each thread an equal share. Workers prefetch theirs while
  /// they wait, so that memory is not idle between steps.
  void expect(std::span<const std::byte> upcoming) { upcoming_ = upcoming; }

  /// A queue for the next run. It ends the one before.
  WorkQueue queue(Int threads, Int count, Int least_taken = 1);
  /// Says how many parts the next run shares, if the pool asks.
  void count_parts(Int parts) const {
    if (pool_.parts != nullptr) *pool_.parts = parts;
  }

 private:
  void run(Int threads, const void* closure, void (*body)(const void* closure, Int thread));
  void join(Int threads, const void* closure, void (*body)(const void*, Int));
  void start_workers(Int count);
  void serve(Int thread);
  void call(const void* closure, void (*body)(const void*, Int), Int thread) noexcept;

  ThreadPool pool_;
  std::span<const std::byte> upcoming_;
  WorkQueue::Memory queue_memory_;
  /// By the number of a CPU. Empty if there is only one L3 cache.
  std::vector<Int> l3_caches_;
  bool had_absent_workers_ = false;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  /// Null if there are no workers.
  std::unique_ptr<Barrier> barrier_;
  std::deque<Thread> workers_;
};

}  // namespace tfc
