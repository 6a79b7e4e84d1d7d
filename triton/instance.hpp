// A model instance of Triton's, which runs requests on one context.
#pragma once

#include "support/buffer.hpp"
#include "triton/cancellation.hpp"
#include "triton/sequences.hpp"

namespace tfc::triton {

/// One context of a model's plan. Triton gives it one batch of requests at a time.
class Instance {
 public:
  Instance(InstanceHandle* handle, const Model& model);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() = default;

  /// Answers or refuses each request. It throws only before it owns any of them.
  void execute(std::span<RequestHandle* const> handles);

 private:
  void serve_batch(std::span<Request> requests) noexcept;
  void serve_in_sequence(Request& request) noexcept;
  /// For the last request of a stream whose results are not all out with that. False, with nothing
  /// done, for any other. The inputs must be bound.
  bool serve_last_frame(Request& request, std::uint64_t start);
  /// Serves the requests in one run. After a failure, none of them has been answered.
  void serve_together(std::span<Request* const> requests);
  /// Runs on the bound inputs, and reports the batch's statistics. `start` is when binding began.
  Times run_bound(std::span<Request* const> requests, std::uint64_t start);
  void bind_inputs(std::span<Request* const> requests);
  /// Between binding and running, the results have the greatest shapes that the run can give.
  std::vector<Result> results();

  InstanceHandle* handle_;
  const Model* model_;
  Context context_;
  CancellableRunner runner_;
  /// For each served port, room for its greatest shape. Only what is used is ever touched.
  std::vector<Buffer> inputs_;
  std::vector<Buffer> outputs_;
  std::optional<Sequences> sequences_;
};

}  // namespace tfc::triton
