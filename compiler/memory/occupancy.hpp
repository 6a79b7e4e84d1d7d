// Which bytes of an arena are taken at which steps.
#pragma once

#include <vector>

#include "compiler/memory/planner.hpp"

namespace tfc {

class Occupancy {
 public:
  explicit Occupancy(Int steps) : steps_(steps), starting_(2 * steps), covering_(2 * steps) {}

  /// Takes the lowest offset that is free for the buffer's whole life. If that lies beyond
  /// `most_gaps` gaps which are too small, it takes the one above all that is in the way.
  Int place(const Lifetime& buffer, Int most_gaps);

 private:
  /// In rising order, with a gap between each two.
  using Intervals = std::vector<Interval>;

  // Two lifetimes meet if either holds the other's start, and a segment tree over the steps answers
  // each of these. Node n has the children 2n and 2n + 1, and step s is the leaf `steps_` + s.
  Int steps_;
  /// The bytes of the buffers that start within each node.
  std::vector<Intervals> starting_;
  /// The bytes of the buffers that live through each node, but not through its parent.
  std::vector<Intervals> covering_;
};

}  // namespace tfc
