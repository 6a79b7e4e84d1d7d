// Polling. Triton tells a back end of neither a cancelled request nor a sequence that it has ended,
// so the back end has to look for both.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace tfc::triton {

/// Calls a function once in each period, on a thread of its own, until it returns false.
class Poller {
 public:
  Poller(std::chrono::milliseconds period, std::function<bool()> poll);

  /// Starts the calls if they have stopped. Otherwise it is cheap, and wakes no thread.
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
