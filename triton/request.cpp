#include "triton/request.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "support/failure.hpp"
#include "triton/framing.hpp"

namespace tfc::triton {
namespace {

void expect_host_memory(MemoryType memory, const ServedPort& port) {
  require(memory != MemoryType::kGpu, "'{}' is in a GPU's memory; use the system's", port.name);
}

bool takes(const PortInfo& port, const Extents& shape) {
  return std::ranges::equal(shape, port.shape, std::less_equal()) &&
         std::ranges::equal(shape, port.least_shape, std::greater_equal());
}

/// A string may lie across two pieces.
void read_strings(SentInput& input, const ServedPort& port) {
  for (const std::span<const std::byte> piece : input.pieces)
    input.framed.append_range(std::span(reinterpret_cast<const char*>(piece.data()), piece.size()));
  input.strings = unframed(input.framed, element_count(input.shape), port);
  input.pieces = {std::as_bytes(std::span(input.strings))};
}

std::span<const tfc_string> strings_of(const Result& result) {
  return {reinterpret_cast<const tfc_string*>(result.data), element_count(result.shape)};
}

SentInput read_input(RequestHandle* request, const ServedPort& port) {
  InputHandle* handle = nullptr;
  check(TRITONBACKEND_RequestInput(request, port.name.c_str(), &handle));
  DataType data_type{};
  const std::int64_t* shape = nullptr;
  std::uint32_t rank = 0;
  std::uint32_t piece_count = 0;
  check(TRITONBACKEND_InputProperties(handle, nullptr, &data_type, &shape, &rank, nullptr,
                                      &piece_count));
  require(data_type == port.data_type(), "input '{}' must be {}", port.name,
          data_type_name(port.planned.dtype));

  SentInput input{.shape = Extents(shape, shape + rank)};
  if (port.is_padded && rank > 0 && input.shape.back() == 1) input.shape.pop_back();
  if (!takes(port.planned, input.shape)) {
    fail("input '{}' takes {}, but not {}", port.name, shape_text(port.planned),
         shape_text({.shape = input.shape, .least_shape = input.shape}));
  }
  std::size_t sent_bytes = 0;
  for (std::uint32_t index = 0; index < piece_count; ++index) {
    const void* data = nullptr;
    std::uint64_t bytes = 0;
    MemoryType memory = MemoryType::kCpu;
    std::int64_t device = 0;
    check(TRITONBACKEND_InputBuffer(handle, index, &data, &bytes, &memory, &device));
    expect_host_memory(memory, port);
    input.pieces.emplace_back(static_cast<const std::byte*>(data), bytes);
    sent_bytes += bytes;
  }
  if (port.holds_strings()) {
    read_strings(input, port);
    return input;
  }
  require(sent_bytes == port.bytes_of(input.shape),
          "input '{}' has {} bytes, but its shape needs {}", port.name, sent_bytes,
          port.bytes_of(input.shape));
  return input;
}

std::span<std::byte> add_output(ResponseHandle* response, const ServedPort& port,
                                const Result& result) {
  Extents shape = result.shape;
  if (port.is_padded) shape.push_back(1);
  OutputHandle* output = nullptr;
  check(TRITONBACKEND_ResponseOutput(response, &output, port.name.c_str(), port.data_type(),
                                     shape.data(), shape.size()));
  const std::size_t bytes =
      port.holds_strings() ? framed_bytes(strings_of(result)) : port.bytes_of(shape);
  void* data = nullptr;
  MemoryType memory = MemoryType::kCpu;
  std::int64_t device = 0;
  check(TRITONBACKEND_OutputBuffer(output, &data, bytes, &memory, &device));
  expect_host_memory(memory, port);
  return {static_cast<std::byte*>(data), bytes};
}

}  // namespace

std::uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Request::read_inputs(const ServedEntry& entry) {
  for (const ServedPort& port : entry.inputs) inputs_.push_back(read_input(handle_, port));
}

SequencePosition Request::sequence_position() const {
  std::uint32_t flags = 0;
  check(TRITONBACKEND_RequestFlags(handle_, &flags));
  SequencePosition position{.is_first = (flags & kSequenceStart) != 0,
                            .is_last = (flags & kSequenceEnd) != 0};
  std::uint64_t number = 0;
  if (const OwnedError is_text{TRITONBACKEND_RequestCorrelationId(handle_, &number)}) {
    const char* name = nullptr;
    check(TRITONBACKEND_RequestCorrelationIdString(handle_, &name));
    position.id = text("'{}'", name);
  } else if (number != 0) {
    position.id = std::to_string(number);
  }
  if (!position.id.empty()) return position;
  // A filler has no id either, but it asks for no output.
  std::uint32_t outputs = 0;
  check(TRITONBACKEND_RequestOutputCount(handle_, &outputs));
  return outputs == 0 ? position
                      : SequencePosition{.id = "warm-up", .is_first = true, .is_last = true};
}

bool Request::is_cancelled() const noexcept {
  if (TRITONBACKEND_RequestIsCancelled == nullptr) return false;
  bool has_been_cancelled = false;
  // The call fails for a request that no client sent, such as one of a warm-up.
  const OwnedError error(TRITONBACKEND_RequestIsCancelled(handle_, &has_been_cancelled));
  return !error && has_been_cancelled;
}

void Request::expect_not_cancelled() const {
  if (is_cancelled()) throw Error(TFC_CANCELLED, "the request was cancelled");
}

void Request::allocate_outputs(const ServedEntry& entry, std::span<const Result> results) {
  check(TRITONBACKEND_ResponseNew(&response_, handle_));
  std::uint32_t count = 0;
  check(TRITONBACKEND_RequestOutputCount(handle_, &count));
  for (std::uint32_t number = 0; number < count; ++number) {
    const char* wanted = nullptr;
    check(TRITONBACKEND_RequestOutputName(handle_, number, &wanted));
    for (const auto& [index, port] : std::views::enumerate(entry.outputs)) {
      if (port.name != wanted) continue;
      outputs_.emplace_back(index, results[index].shape,
                            add_output(response_, port, results[index]));
    }
  }
}

bool Request::answer(const ServedEntry& entry, std::span<const Result> results,
                     Times times) noexcept {
  const OwnedError error = error_of([&] {
    if (response_ == nullptr) allocate_outputs(entry, results);
    for (const auto& [index, shape, memory] : outputs_) {
      if (results[index].shape != shape)
        throw std::logic_error(
            text("output '{}' has changed its shape", entry.outputs[index].name));
      if (entry.outputs[index].holds_strings()) {
        write_framed(strings_of(results[index]), memory);
      } else {
        std::copy_n(results[index].data, memory.size(), memory.data());
      }
    }
  });
  close(error, times);
  return !error;
}

void Request::refuse(const OwnedError& error) noexcept {
  if (response_ == nullptr) log_if_failed(TRITONBACKEND_ResponseNew(&response_, handle_));
  close(error, {});
}

void Request::dismiss() noexcept { refuse(nullptr); }

void Request::close(const OwnedError& error, Times times) noexcept {
  // Statistics come first, so that a client that has its answer finds the request counted.
  log_if_failed(TRITONBACKEND_ModelInstanceReportStatistics(instance_, handle_, !error, times.start,
                                                            times.run_start, times.run_end, now()));
  if (response_ != nullptr)
    log_if_failed(TRITONBACKEND_ResponseSend(response_, kFinalResponse, error.get()));
  log_if_failed(TRITONBACKEND_RequestRelease(std::exchange(handle_, nullptr), kReleaseAll));
}

}  // namespace tfc::triton
