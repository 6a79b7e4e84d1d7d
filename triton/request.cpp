#include "triton/request.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "support/failure.hpp"

namespace tfc::triton {
namespace {

void expect_host_memory(MemoryType memory, const ServedPort& port) {
  require(memory != MemoryType::kGpu, "'{}' is in a GPU's memory; use the system's", port.name);
}

bool takes(const PortInfo& port, const Extents& shape) {
  return std::ranges::equal(shape, port.shape, std::less_equal()) &&
         std::ranges::equal(shape, port.least_shape, std::greater_equal());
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
  require(sent_bytes == port.bytes_of(input.shape),
          "input '{}' has {} bytes, but its shape needs {}", port.name, sent_bytes,
          port.bytes_of(input.shape));
  return input;
}

void add_output(ResponseHandle* response, const ServedPort& port, const Result& result) {
  Extents shape = result.shape;
  if (port.is_padded) shape.push_back(1);
  OutputHandle* output = nullptr;
  check(TRITONBACKEND_ResponseOutput(response, &output, port.name.c_str(), port.data_type(),
                                     shape.data(), shape.size()));
  const std::size_t bytes = port.bytes_of(shape);
  void* data = nullptr;
  MemoryType memory = MemoryType::kCpu;
  std::int64_t device = 0;
  check(TRITONBACKEND_OutputBuffer(output, &data, bytes, &memory, &device));
  expect_host_memory(memory, port);
  std::copy_n(result.data, bytes, static_cast<std::byte*>(data));
}

}  // namespace

std::uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Request::read_inputs(const ServedEntry& entry) {
  for (const ServedPort& port : entry.inputs) inputs_.push_back(read_input(handle_, port));
}

SequenceStep Request::sequence_step() const {
  std::uint32_t flags = 0;
  check(TRITONBACKEND_RequestFlags(handle_, &flags));
  SequenceStep step{.is_first = (flags & kSequenceStart) != 0,
                    .is_last = (flags & kSequenceEnd) != 0};
  std::uint64_t number = 0;
  if (const OwnedError is_text{TRITONBACKEND_RequestCorrelationId(handle_, &number)}) {
    const char* name = nullptr;
    check(TRITONBACKEND_RequestCorrelationIdString(handle_, &name));
    step.id = text("'{}'", name);
  } else if (number != 0) {
    step.id = std::to_string(number);
  }
  return step;
}

void Request::add_outputs(ResponseHandle* response, const ServedEntry& entry,
                          std::span<const Result> results) const {
  std::uint32_t count = 0;
  check(TRITONBACKEND_RequestOutputCount(handle_, &count));
  for (std::uint32_t index = 0; index < count; ++index) {
    const char* wanted = nullptr;
    check(TRITONBACKEND_RequestOutputName(handle_, index, &wanted));
    for (const auto& [port, result] : std::views::zip(entry.outputs, results)) {
      if (port.name == wanted) add_output(response, port, result);
    }
  }
}

void Request::answer(const ServedEntry& entry, std::span<const Result> results,
                     Times times) noexcept {
  ResponseHandle* response = nullptr;
  const OwnedError error = error_of([&] {
    check(TRITONBACKEND_ResponseNew(&response, handle_));
    add_outputs(response, entry, results);
  });
  close(response, error, times);
}

void Request::refuse(const OwnedError& error) noexcept {
  ResponseHandle* response = nullptr;
  log_if_failed(TRITONBACKEND_ResponseNew(&response, handle_));
  close(response, error, {});
}

void Request::dismiss() noexcept { refuse(nullptr); }

void Request::close(ResponseHandle* response, const OwnedError& error, Times times) noexcept {
  // A client that has its answer then finds it counted.
  log_if_failed(TRITONBACKEND_ModelInstanceReportStatistics(instance_, handle_, !error, times.start,
                                                            times.run_start, times.run_end, now()));
  if (response != nullptr)
    log_if_failed(TRITONBACKEND_ResponseSend(response, kFinalResponse, error.get()));
  log_if_failed(TRITONBACKEND_RequestRelease(std::exchange(handle_, nullptr), kReleaseAll));
}

}  // namespace tfc::triton
