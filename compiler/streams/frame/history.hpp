// Keeps the items of a value that later frames still need.
//
// A short history is shifted in each run. A long one is a ring: a run writes its new items in
// place and reads only those that it needs, so its cost does not grow with the ring.
#pragma once

#include "compiler/streams/frame/frame_graph.hpp"

namespace tfc::streams {

/// The new items of a value in this frame.
struct NewItems {
  Expr items;
  TimeAxis time;
  Int rate = 1;
  /// Gives a constant of the `count` items that came before the first frame.
  std::function<Expr(Int count)> before;
};

/// `count` items from `start` on, where 0 is the first new item. With a `skip`, so many items are
/// left out after each `run`.
struct Reading {
  Dim start;
  Dim count;
  Int run = 1;
  Int skip = 0;
};

Expr recall(FrameGraph& frame, const NewItems& fresh, const Reading& reading);

/// Whether a ring costs a run less than shifting all the old items does.
bool pays_as_ring(const NewItems& fresh, const Reading& reading);

}  // namespace tfc::streams
