// A thread that takes one task at a time from one owner.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace tfc {

/// One of several calls of a function that throws nothing.
struct Task {
  void (*function)(void* argument, std::size_t index) = nullptr;
  void* argument = nullptr;
  std::size_t index = 0;

  void operator()() const { function(argument, index); }
};

/// Once it is made, nothing here allocates or takes a lock. Its thread receives no signal.
class alignas(64) Worker {
 public:
  Worker();
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// For how long the thread and its owner spin before they sleep. At first they do not.
  void set_patience(std::chrono::microseconds patience) {
    patience_.store(patience, std::memory_order_relaxed);
  }

  /// The task is the thread's once it claims it. Until then the owner may take it back.
  void offer(const Task& task);
  /// False if the thread has claimed the task.
  bool take_back();
  void wait_until_done();

  /// In the child of a fork there is no thread to claim a task.
  bool is_orphaned() const;

 private:
  // NOLINTNEXTLINE(performance-enum-size): a futex has 32 bits
  enum class State : std::uint32_t { kIdle, kOffered, kClaimed, kStopping };

  void serve();
  /// Waits until the state is one that `is_wanted`, with `sleeps` set while it sleeps.
  template <class Predicate>
  State await(const Predicate& is_wanted, std::atomic<bool>& sleeps);
  void announce(State state, const std::atomic<bool>& sleeps);

  std::atomic<State> state_ = State::kClaimed;
  std::atomic<bool> thread_sleeps_ = false;
  std::atomic<bool> owner_sleeps_ = false;
  Task task_;
  std::atomic<std::chrono::microseconds> patience_;
  pthread_t thread_{};
  pid_t process_;
};

}  // namespace tfc
