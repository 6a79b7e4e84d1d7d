// Stops a run whose requests have all been cancelled.
#pragma once

#include "triton/poller.hpp"
#include "triton/request.hpp"

namespace tfc::triton {

/// Runs a context, and stops it once every request that the run serves has been cancelled.
class CancellableRunner {
 public:
  explicit CancellableRunner(Context& context);

  void run_for(std::span<Request* const> requests);

 private:
  void watch(std::span<Request* const> requests);
  /// Returns whether a run is under way.
  bool stop_if_cancelled();

  Context* context_;
  std::mutex mutex_;
  /// Empty between runs.
  std::span<Request* const> watched_;
  Poller poller_;
};

}  // namespace tfc::triton
