// Triton calls a back end neither for a cancelled request nor for a sequence that it has ended, so
// the back end has to look for both.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace tfc::triton {

/// Calls a function once in each period, on a thread of its own, until that gives false.
class Poller {
 public:
  Poller(std::chrono::milliseconds period, std::function<bool()> poll);

  /// Begins the calls, or begins them again. While they go on, it wakes no thread.
  void start();

 private:
  void work(const std::stop_token& stop);

  std::chrono::milliseconds period_;
  std::function<bool()> poll_;
  std::mutex mutex_;
  std::condition_variable_any started_;
  bool is_wanted_ = false;
  /// Last, so that it ends before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace tfc::triton
