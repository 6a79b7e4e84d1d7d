#include "triton/cancellation.hpp"

#include <algorithm>

namespace tfc::triton {

constexpr std::chrono::milliseconds kCancellationPeriod{10};

CancellableRunner::CancellableRunner(Context& context)
    : context_(&context), poller_(kCancellationPeriod, [this] { return stop_if_cancelled(); }) {}

void CancellableRunner::run_for(std::span<Request* const> requests) {
  watch(requests);
  try {
    poller_.start();
    context_->run();
  } catch (...) {
    watch({});
    throw;
  }
  watch({});
}

void CancellableRunner::watch(std::span<Request* const> requests) {
  const std::scoped_lock lock(mutex_);
  watched_ = requests;
}

bool CancellableRunner::stop_if_cancelled() {
  const std::scoped_lock lock(mutex_);
  if (watched_.empty()) return false;
  if (std::ranges::all_of(watched_, &Request::is_cancelled)) context_->cancel();
  return true;
}

}  // namespace tfc::triton
