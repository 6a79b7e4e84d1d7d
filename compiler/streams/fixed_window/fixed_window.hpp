// A stream that gives, for each frame, a model's answer on the latest window.
//
// Of each value that moves with the window, a run computes only the *front*, which the padding
// before the window reaches, and the *back*: the new items and those that the padding after the
// window reaches. The stable items between them come from a history. All other values are computed
// whole.
#pragma once

#include "compiler/ir/named_graph.hpp"

namespace tfc::streams {

/// See `make_stream`.
std::vector<std::string> stream_fixed_window(NamedGraph& entry,
                                             std::span<const StreamedInput> inputs);

}  // namespace tfc::streams
