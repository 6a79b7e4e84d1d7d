#pragma once

#include <span>

#include "triton/configuration.hpp"
#include "triton/server.hpp"

namespace tfc::triton {

/// For Triton's statistics: the steady clock's nanoseconds.
struct Times {
  std::uint64_t start = 0;
  std::uint64_t run_start = 0;
  std::uint64_t run_end = 0;
};
std::uint64_t now();

/// An input as it was sent.
struct SentInput {
  /// In the plan's terms.
  Extents shape;
  std::vector<std::span<const std::byte>> pieces;
};

/// An output for one request.
struct Result {
  Extents shape;
  const std::byte* data = nullptr;
};

/// Where a request stands in its sequence.
struct SequenceStep {
  /// Empty for the filler that Triton puts in an unused slot of a batch.
  std::string id;
  bool is_first = false;
  bool is_last = false;
};

/// A request that the back end owns. Its one response, an answer or a refusal, releases it.
class Request {
 public:
  Request(RequestHandle* handle, InstanceHandle* instance) noexcept
      : handle_(handle), instance_(instance) {}

  /// Fails unless each is there, with its dtype and as many bytes as its shape says.
  void read_inputs(const ServedEntry& entry);
  /// In the order of the entry's.
  const std::vector<SentInput>& inputs() const { return inputs_; }
  SequenceStep sequence_step() const;

  /// With one result for each of the entry's outputs.
  void answer(const ServedEntry& entry, std::span<const Result> results, Times times) noexcept;
  void refuse(const OwnedError& error) noexcept;
  /// For a filler, whose response nobody reads.
  void dismiss() noexcept;

 private:
  void add_outputs(ResponseHandle* response, const ServedEntry& entry,
                   std::span<const Result> results) const;
  void close(ResponseHandle* response, const OwnedError& error, Times times) noexcept;

  RequestHandle* handle_;
  InstanceHandle* instance_;
  std::vector<SentInput> inputs_;
};

}  // namespace tfc::triton
