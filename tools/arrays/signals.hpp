// Runs a stream on whole signals: cuts them into frames, flushes their end, and joins the results.
#pragma once

#include <functional>

#include "tools/arrays/array.hpp"

namespace tfc {

/// `count` items along `axis` from `start` on. Beyond the array's ends they are `silence`.
Array items_of(const Array& array, Int axis, Int start, Int count, Int silence = 0);
/// The arrays one after another along `axis`; or, if that is -1, along a new first dimension.
Array joined(const std::vector<Array>& arrays, Int axis);
/// One of the arrays that were joined along a new first dimension.
Array unstacked(const Array& stack, Int index);

/// What matters here of a port of a stream. See tfc_port.
struct SignalPort {
  std::string name;
  Int time_axis = -1;
  Int rate = 0;
  Int delay = 0;
  Int tail = 0;
  Int window = 0;
  Int zero_point = 0;
  /// Of an input's frame.
  Int least_items = 0;
  Int most_items = 0;
};

/// From a port of a plan or of the API, whose fields have the same names.
SignalPort signal_port(const auto& port, std::span<const Int> least, std::span<const Int> most) {
  const Int axis = port.time_axis;
  return {port.name,
          axis,
          port.rate,
          port.delay,
          port.tail,
          port.window,
          port.zero_point,
          axis < 0 ? 0 : least[axis],
          axis < 0 ? 0 : most[axis]};
}

/// An array for each input that has a time axis, with that input's index, in their order.
using Signals = std::vector<std::pair<Int, Array>>;

struct FrameRunner {
  std::vector<SignalPort> inputs;
  std::vector<SignalPort> outputs;
  /// From a frame of each input that has a time axis to a frame of all outputs.
  std::function<std::vector<Array>(Signals)> run;
  /// See tfc_context_end_signal.
  std::function<Int(Int)> end_signal;
  /// Chooses the items of the first such input in the next frame. If it is empty, they are the
  /// most.
  std::function<Int()> next_frame;
};

/// An output with a time axis is that of the whole signal, with no delay. Any other has the result
/// of each run, stacked.
std::vector<Array> run_signals(const FrameRunner& runner, const Signals& signals);

}  // namespace tfc
