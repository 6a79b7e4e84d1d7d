#include "triton/poller.hpp"

#include <utility>

namespace tfc::triton {

Poller::Poller(std::chrono::milliseconds period, std::function<bool()> poll)
    : period_(period),
      poll_(std::move(poll)),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

void Poller::start() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(is_wanted_, true)) started_.notify_one();
}

void Poller::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (started_.wait(lock, stop, [&] { return is_wanted_; })) {
    started_.wait_for(lock, stop, period_, [] { return false; });
    if (stop.stop_requested()) return;
    is_wanted_ = false;
    lock.unlock();
    const bool goes_on = poll_();
    lock.lock();
    is_wanted_ = is_wanted_ || goes_on;
  }
}

}  // namespace tfc::triton
