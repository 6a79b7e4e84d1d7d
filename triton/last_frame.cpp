#include "triton/last_frame.hpp"

#include <algorithm>
#include <ranges>

namespace tfc::triton {

std::vector<PortInfo> with_room_for_tails(std::vector<PortInfo> outputs) {
  for (PortInfo& port : outputs) {
    if (port.time_axis >= 0) port.shape[port.time_axis] += port.tail;
  }
  return outputs;
}

LastFrame::LastFrame(const ServedEntry& entry, std::span<const Result> results) {
  for (const auto& [port, result] : std::views::zip(entry.outputs, results)) {
    Output& output = outputs_.emplace_back(&port, result.shape);
    if (port.planned.time_axis < 0) continue;
    output.shape[port.planned.time_axis] += port.planned.tail;
    output.bytes.resize(port.bytes_of(output.shape));
    output.data = output.bytes.data();
  }
  add(results);
}

void LastFrame::add(std::span<const Result> results) {
  for (auto&& [output, result] : std::views::zip(outputs_, results)) {
    const std::int64_t axis = output.port->planned.time_axis;
    if (axis < 0) {
      output.shape = result.shape;
      output.data = result.data;
      continue;
    }
    const auto item = static_cast<std::int64_t>(
        output.port->bytes_of({output.shape.begin() + axis + 1, output.shape.end()}));
    const auto sequences = static_cast<std::int64_t>(
        element_count({output.shape.begin(), output.shape.begin() + axis}));
    const std::int64_t count = std::min(result.shape[axis], output.shape[axis] - output.filled);
    for (std::int64_t sequence = 0; sequence < sequences; ++sequence) {
      std::copy_n(result.data + sequence * result.shape[axis] * item, count * item,
                  output.bytes.data() + (sequence * output.shape[axis] + output.filled) * item);
    }
    output.filled += count;
  }
}

std::vector<Result> LastFrame::results() const {
  std::vector<Result> all;
  all.reserve(outputs_.size());
  for (const Output& output : outputs_) all.push_back({output.shape, output.data});
  return all;
}

}  // namespace tfc::triton
