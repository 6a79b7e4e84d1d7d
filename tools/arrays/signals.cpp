#include "tools/arrays/signals.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "kernels/portable/conversion.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// The number of sequences along an axis, and the bytes of one item of one of them.
std::pair<Int, Int> around(const Type& type, Int axis) {
  const std::span shape(type.shape);
  return {product(shape.first(axis)), product(shape.subspan(axis + 1)) * size_of(type.dtype)};
}

/// Copies `count` items from `from` at `start` to `to` at `place`.
void copy_items(const Array& from, Int start, Array& to, Int place, Int count, Int axis) {
  const auto [sequences, item] = around(from.type, axis);
  for (Int sequence = 0; sequence < sequences && count > 0; ++sequence) {
    std::copy_n(from.data.data() + (sequence * from.type.shape[axis] + start) * item, count * item,
                to.data.data() + (sequence * to.type.shape[axis] + place) * item);
  }
}

/// The signals' length, in granules.
Int granules_in(const FrameRunner& runner, const Signals& signals) {
  const SignalPort& first = runner.inputs[signals[0].first];
  const Int items = signals[0].second.type.shape[first.time_axis];
  // A fixed window has no end that could fall within a frame.
  const bool takes_whole_frames = first.window > 0 && first.least_items == first.most_items;
  const Int unit = takes_whole_frames ? first.most_items : first.rate;
  require(items > 0 && items % unit == 0,
          "input '{}' has {} items along axis {}, but the plan takes a multiple of {}; pad or cut "
          "the signal",
          first.name, items, first.time_axis, unit);
  for (const auto& [index, signal] : signals) {
    const SignalPort& port = runner.inputs[index];
    require(signal.type.shape[port.time_axis] == items / first.rate * port.rate,
            "input '{}' has {} items along axis {}, but with the {} of '{}' it needs {}", port.name,
            signal.type.shape[port.time_axis], port.time_axis, items, first.name,
            items / first.rate * port.rate);
  }
  return items / first.rate;
}

/// The granules of the next frame, where `left` are still to be run.
Int next_granules(const FrameRunner& runner, const SignalPort& first, Int left) {
  const Int least = first.least_items / first.rate;
  const Int most = first.most_items / first.rate;
  // The frames after this one must be able to take the rest.
  const Int later_frames = ceil_div(left, most) - 1;
  const Int wanted =
      runner.next_frame ? runner.next_frame() / first.rate : left - later_frames * least;
  const Int granules = std::clamp(std::min(wanted, left), least, most);
  require(first.window == 0 || granules <= left,
          "input '{}' does not divide into frames of {} to {} items; pad or cut the signal",
          first.name, first.least_items, first.most_items);
  return granules;
}

}  // namespace

Array items_of(const Array& array, Int axis, Int start, Int count, Int silence) {
  Type type = array.type;
  type.shape[axis] = count;
  Array part(type);
  const Int begin = std::max<Int>(start, 0);
  const Int end = std::min(start + count, array.type.shape[axis]);
  if (end - begin < count) {
    std::fill_n(part.data.data(), type.bytes(), std::byte{0});
    const Ints codes(silence != 0 ? type.count() : 0, silence);
    if (silence != 0)
      portable::Converter<Int>(type.dtype)
          .store(part.data.data(), 0, 1, type.count(), codes.data());
  }
  copy_items(array, begin, part, begin - start, end - begin, axis);
  return part;
}

Array joined(const std::vector<Array>& arrays, Int axis) {
  Type type = arrays[0].type;
  for (const Array& array : arrays) {
    if (axis >= 0) type.shape[axis] = array.type.shape[axis];
    require(array.type == type,
            "its shape changes from frame to frame, so its results cannot be joined; run one frame "
            "at a time through the API");
  }
  if (axis < 0) {
    type.shape.insert(type.shape.begin(), std::ssize(arrays));
    Array all(type);
    for (std::byte* end = all.data.data(); const Array& array : arrays)
      end = std::ranges::copy(array.bytes(), end).out;
    return all;
  }
  type.shape[axis] = 0;
  for (const Array& array : arrays) type.shape[axis] += array.type.shape[axis];
  Array all(type);
  for (Int place = 0; const Array& array : arrays) {
    copy_items(array, 0, all, place, array.type.shape[axis], axis);
    place += array.type.shape[axis];
  }
  return all;
}

Array unstacked(const Array& stack, Int index) {
  Array one = items_of(stack, 0, index, 1);
  one.type.shape.erase(one.type.shape.begin());
  return one;
}

std::vector<Array> run_signals(const FrameRunner& runner, const Signals& signals) {
  const SignalPort& first = runner.inputs[signals[0].first];
  const Int length = granules_in(runner, signals);
  const Int total = runner.end_signal(length * first.rate) / first.rate;
  std::vector<std::vector<Array>> results(runner.outputs.size());
  for (Int done = 0; done < total;) {
    const Int granules = next_granules(runner, first, total - done);
    Signals frames;
    for (const auto& [index, signal] : signals) {
      const SignalPort& port = runner.inputs[index];
      frames.emplace_back(index, items_of(signal, port.time_axis, done * port.rate,
                                          granules * port.rate, port.zero_point));
    }
    std::vector<Array> outputs = runner.run(std::move(frames));
    for (auto&& [all, output] : std::views::zip(results, outputs)) all.push_back(std::move(output));
    done += granules;
  }

  std::vector<Array> wholes;
  for (auto&& [port, frames] : std::views::zip(runner.outputs, results)) {
    Array all = in_context([&] { return text("output '{}'", port.name); },
                           [&] { return joined(std::exchange(frames, {}), port.time_axis); });
    const Int items = std::max<Int>(length * port.rate + port.tail - port.delay, 0);
    wholes.push_back(port.time_axis < 0 ? std::move(all)
                                        : items_of(all, port.time_axis, port.delay, items));
  }
  return wholes;
}

}  // namespace tfc
