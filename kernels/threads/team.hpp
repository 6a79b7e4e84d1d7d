// The threads that one context runs its steps on.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "kernels/threads/work_queue.hpp"
#include "kernels/threads/worker.hpp"

namespace tfc {

/// Someone else's threads. `run` calls `task(argument, i)` once for each i below `count`, in any
/// order and on any threads, and returns when all are done.
struct ThreadPool {
  void (*run)(void* self, std::size_t count, void (*task)(void* argument, std::size_t index),
              void* argument) = nullptr;
  void* self = nullptr;
};

/// The calling thread with workers of its own, or else a pool. One thread at a time may use it.
class Team {
 public:
  /// With no pool, starts `threads - 1` workers.
  explicit Team(Int threads, ThreadPool pool = {});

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

  /// The memory of the one work queue that its threads share at a time.
  std::span<WorkQueue::Share> shares() { return shares_; }

 private:
  void run(Int threads, const void* closure, void (*body)(const void* closure, Int thread));

  void set_patience(std::chrono::microseconds patience);

  ThreadPool pool_;
  std::deque<Worker> workers_;
  std::vector<WorkQueue::Share> shares_;
};

}  // namespace tfc
