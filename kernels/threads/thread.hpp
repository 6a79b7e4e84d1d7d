// A thread of the runtime's own, which disturbs the application as little as it can.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <cstddef>

namespace tfc {

/// One of several calls of a function that throws nothing.
struct Task {
  void (*function)(void* argument, std::size_t index) = nullptr;
  void* argument = nullptr;
  std::size_t index = 0;

  void operator()() const { function(argument, index); }
};

/// Runs one task, with no signal but its own faults, and on a stack that has its first pages.
class Thread {
 public:
  explicit Thread(const Task& task);
  /// Waits for the task to end.
  ~Thread();
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  /// In the child of a fork, the thread is gone.
  bool is_orphaned() const;

 private:
  Task task_;
  pthread_t thread_{};
  pid_t process_;
};

}  // namespace tfc
