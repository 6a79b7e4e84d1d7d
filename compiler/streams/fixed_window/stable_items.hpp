// Finds, in a model of a fixed window, the items that a later window has too, further to the front.
#pragma once

#include "compiler/contract/stream.hpp"
#include "compiler/streams/frame/ratio.hpp"
#include "compiler/streams/frame/slide.hpp"

namespace tfc::streams {

/// How a value moves when the window does.
struct Movement {
  TimeAxis time;
  /// Its items in one window.
  Int count = 0;
  /// Its items for each item of the first streamed input.
  Ratio share;
  /// The *stable* items, which no padding has reached. These only move.
  Interval stable;
  /// Of its producer, unless that works item by item or is a Reshape.
  std::optional<Slide> slide;
};

struct Movements {
  /// Of the streamed inputs, and of each value that has more stable items than a frame adds.
  std::map<ValueId, Movement> of_values;
  /// In items of the first streamed input.
  Int granule = 1;
};

Movements find_movements(const Graph& window, std::span<const StreamedInput> inputs);

}  // namespace tfc::streams
