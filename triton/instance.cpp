#include "triton/instance.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"
#include "triton/last_frame.hpp"

namespace tfc::triton {
namespace {

/// Of a request to a model that has a batch.
std::int64_t rows_of(const Request* request) { return request->inputs()[0].shape[0]; }

bool differ_only_in_rows(const Request* a, const Request* b) {
  return std::ranges::equal(a->inputs(), b->inputs(), [](const SentInput& x, const SentInput& y) {
    return std::ranges::equal(x.shape | std::views::drop(1), y.shape | std::views::drop(1));
  });
}

std::vector<Buffer> room_for(const std::vector<ServedPort>& ports) {
  std::vector<Buffer> buffers;
  for (const ServedPort& port : ports) buffers.emplace_back(port.bytes_of(port.planned.shape));
  return buffers;
}

/// Whether the run will give exactly this shape, and so many bytes. Before a run, a context reports
/// an extent that the data decide as the end of its range.
bool has_known_size(const ServedPort& port, const Result& greatest) {
  if (port.holds_strings()) return false;
  const PortInfo& planned = port.planned;
  for (const auto [extent, least, most] :
       std::views::zip(greatest.shape, planned.least_shape, planned.shape)) {
    if (least < most && extent == most) return false;
  }
  return true;
}

/// Each request's own rows of the results.
std::vector<std::vector<Result>> shares_of(std::vector<Result> results, const ServedEntry& entry,
                                           std::span<Request* const> requests) {
  if (requests.size() == 1) return {std::move(results)};
  const std::int64_t rows =
      std::ranges::fold_left(requests | std::views::transform(rows_of), 0L, std::plus());
  std::vector<std::vector<Result>> shares(requests.size());
  for (auto&& [port, rest] : std::views::zip(entry.outputs, results)) {
    require(rest.shape[0] == rows, "output '{}' does not have a row for each", port.name);
    for (const auto& [request, share] : std::views::zip(requests, shares)) {
      rest.shape[0] = rows_of(request);
      share.push_back(rest);
      rest.data += port.bytes_of(rest.shape);
    }
  }
  return shares;
}

}  // namespace

Instance::Instance(InstanceHandle* handle, const Model& model)
    : handle_(handle),
      model_(&model),
      context_(model.plan, model.parameters.entry,
               {.max_iterations = model.parameters.max_iterations,
                .cache_bytes = model.parameters.cache_bytes}),
      runner_(context_),
      inputs_(room_for(model.entry.inputs)),
      outputs_(room_for(model.entry.outputs)) {
  for (const auto& [port, buffer] : std::views::zip(model.entry.outputs, outputs_))
    context_.bind_output(port.index, buffer.data(), port.planned.count, port.planned.dtype);
  if (model.sequences) sequences_.emplace(model, context_);
}

void Instance::execute(std::span<RequestHandle* const> handles) {
  std::vector<Request> requests;
  for (RequestHandle* handle : handles) requests.emplace_back(handle, handle_);
  if (!sequences_) return serve_batch(requests);
  for (Request& request : requests) serve_in_sequence(request);
}

void Instance::serve_batch(std::span<Request> requests) noexcept {
  std::vector<Request*> well_formed;
  for (Request& request : requests) {
    const OwnedError error = error_of([&] {
      request.expect_not_cancelled();
      request.read_inputs(model_->entry);
      well_formed.push_back(&request);
    });
    if (error) request.refuse(error);
  }
  const auto may_join = [&](const Request* a, const Request* b) {
    return model_->joins_requests && differ_only_in_rows(a, b);
  };
  for (const auto group : well_formed | std::views::chunk_by(may_join)) {
    if (group.size() > 1 && !error_of([&] { serve_together(group); })) continue;
    // Only a run of each alone tells whose data the model refuses.
    for (Request* const& request : group) {
      if (const OwnedError error = error_of([&] { serve_together({&request, 1}); }))
        request->refuse(error);
    }
  }
}

void Instance::serve_in_sequence(Request& request) noexcept {
  std::optional<Sequences::Turn> turn;
  const OwnedError error = error_of([&] {
    const SequencePosition position = request.sequence_position();
    if (position.id.empty()) return request.dismiss();
    // For Triton, even a request that is refused starts or ends its sequence.
    turn.emplace(*sequences_, position);
    request.expect_not_cancelled();
    request.read_inputs(model_->entry);
    const std::uint64_t start = now();
    bind_inputs(std::array{&request});
    if (position.is_last && serve_last_frame(request, start)) return;
    // A run that fails leaves the state alone, but allocating the outputs can fail too. So that
    // comes first where their sizes are known, and otherwise the state is copied.
    const std::vector<Result> greatest = results();
    if (std::ranges::equal(model_->entry.outputs, greatest, has_known_size)) {
      request.allocate_outputs(model_->entry, greatest);
    } else {
      turn->save();
    }
    const Times times = run_bound(std::array{&request}, start);
    request.expect_not_cancelled();
    if (!request.answer(model_->entry, results(), times)) turn->undo();
  });
  if (!error) return;
  // A client that has cancelled cannot know whether its request ran. Triton itself ends the
  // sequence of one that it finds cancelled in its queue.
  if (turn && request.is_cancelled()) turn->end_sequence();
  request.refuse(error);
}

bool Instance::serve_last_frame(Request& request, std::uint64_t start) {
  const std::vector<ServedPort>& inputs = model_->entry.inputs;
  const ServedPort* first = nullptr;
  for (const ServedPort& port : inputs) {
    if (port.planned.time_axis >= 0 && (first == nullptr || port.index < first->index))
      first = &port;
  }
  if (first == nullptr) return false;
  const std::int64_t items =
      request.inputs()[first - inputs.data()].shape[first->planned.time_axis];
  if (context_.end_signal(items) == items) return false;

  Times times = run_bound(std::array{&request}, start);
  LastFrame last(model_->entry, results());
  // What a stream is given after the end of its signal changes no result, so the frame stays bound.
  while (context_.end_signal() > 0) {
    runner_.run_for(std::array{&request});
    last.add(results());
  }
  times.run_end = now();
  request.expect_not_cancelled();
  request.answer(model_->entry, last.results(), times);
  return true;
}

void Instance::serve_together(std::span<Request* const> requests) {
  for (const Request* request : requests) request->expect_not_cancelled();
  const std::uint64_t start = now();
  bind_inputs(requests);
  const Times times = run_bound(requests, start);
  const auto shares = shares_of(results(), model_->entry, requests);
  for (const auto& [request, share] : std::views::zip(requests, shares))
    request->answer(model_->entry, share, times);
}

Times Instance::run_bound(std::span<Request* const> requests, std::uint64_t start) {
  Times times{.start = start, .run_start = now()};
  runner_.run_for(requests);
  times.run_end = now();
  std::uint64_t rows = 0;
  for (const Request* request : requests) rows += model_->entry.is_batched ? rows_of(request) : 1;
  log_if_failed(TRITONBACKEND_ModelInstanceReportBatchStatistics(
      handle_, rows, times.start, times.run_start, times.run_end, now()));
  return times;
}

void Instance::bind_inputs(std::span<Request* const> requests) {
  for (const auto& [number, port] : std::views::enumerate(model_->entry.inputs)) {
    Extents shape = requests[0]->inputs()[number].shape;
    for (const Request* other : requests.subspan(1)) shape[0] += other->inputs()[number].shape[0];
    // The context refuses a shape that would not fit in the buffer.
    context_.set_input_shape(port.index, shape.data(), shape.size());
    std::byte* end = inputs_[number].data();
    for (const Request* request : requests) {
      for (const auto piece : request->inputs()[number].pieces)
        end = std::ranges::copy(piece, end).out;
    }
    context_.bind_input(port.index, inputs_[number].data(), element_count(shape),
                        port.planned.dtype);
  }
}

std::vector<Result> Instance::results() {
  std::vector<Result> all;
  for (const auto& [port, buffer] : std::views::zip(model_->entry.outputs, outputs_)) {
    Extents shape(port.planned.shape.size());
    context_.output_shape(port.index, shape.data(), shape.size());
    all.push_back({.shape = std::move(shape), .data = buffer.data()});
  }
  return all;
}

}  // namespace tfc::triton
