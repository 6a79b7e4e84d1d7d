// One request of Triton's: its inputs, its place in a sequence, and its response.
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
  /// Of an input of strings, whose one piece is `strings`. Those point into `framed`.
  std::vector<char> framed;
  std::vector<tfc_string> strings;
};

/// An output for one request.
struct Result {
  Extents shape;
  const std::byte* data = nullptr;
};

/// Where a request stands in its sequence.
struct SequencePosition {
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

  /// Fails unless each input is there, with its dtype and as many bytes or strings as its shape
  /// says.
  void read_inputs(const ServedEntry& entry);
  /// In the order of the entry's inputs.
  const std::vector<SentInput>& inputs() const { return inputs_; }
  /// A request of Triton's warm-up is a sequence of its own.
  SequencePosition sequence_position() const;
  /// Any thread may ask, until the request is released.
  bool is_cancelled() const noexcept;
  void expect_not_cancelled() const;

  /// Gets the response's memory for results of these shapes, one for each of the entry's outputs.
  /// It fails if the client's shared memory is too small, or is a GPU's.
  void allocate_outputs(const ServedEntry& entry, std::span<const Result> results);
  /// Allocates the outputs if need be, and sends the results. If that fails, it sends the error
  /// and returns false.
  bool answer(const ServedEntry& entry, std::span<const Result> results, Times times) noexcept;
  void refuse(const OwnedError& error) noexcept;
  /// For a filler, whose response nobody reads.
  void dismiss() noexcept;

 private:
  /// An output that the request asks for.
  struct AllocatedOutput {
    /// Among the entry's outputs.
    std::size_t index = 0;
    Extents shape;
    std::span<std::byte> memory;
  };

  void close(const OwnedError& error, Times times) noexcept;

  RequestHandle* handle_;
  InstanceHandle* instance_;
  std::vector<SentInput> inputs_;
  ResponseHandle* response_ = nullptr;
  std::vector<AllocatedOutput> outputs_;
};

}  // namespace tfc::triton
