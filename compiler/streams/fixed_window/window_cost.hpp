// Tells the user where a stream of a fixed window saves less than its frame would suggest.
#pragma once

#include "compiler/ir/graph.hpp"

namespace tfc::streams {

/// What a frame computes although an earlier one has seen the same part of the signal.
struct RepeatedWork {
  /// Whether padding reaches some items of a moving value.
  bool has_edges = false;
  /// The first node that computes on all of a stored window, or null.
  const Node* first_whole = nullptr;
};

/// `new_share` of the window is new in each frame.
std::vector<std::string> notes_on(const RepeatedWork& work, const Graph& window, const Graph& frame,
                                  double new_share);

}  // namespace tfc::streams
