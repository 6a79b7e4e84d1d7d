// A thread that takes one long task at a time from one owner, and sleeps between them.
#pragma once

#include "kernels/threads/futex.hpp"
#include "kernels/threads/thread.hpp"

namespace tfc {

/// Once it is made, nothing here allocates or takes a lock.
class Worker {
 public:
  Worker();
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void offer(const Task& task);
  void wait_until_done();

  /// In the child of a fork there is no thread to take a task.
  bool is_orphaned() const { return thread_.is_orphaned(); }

 private:
  static constexpr std::uint32_t kIdle = 0;
  static constexpr std::uint32_t kBusy = 1;
  static constexpr std::uint32_t kStopping = 2;

  void serve();
  void announce(std::uint32_t state);

  Futex state_ = kBusy;
  Task task_;
  Thread thread_;
};

}  // namespace tfc
