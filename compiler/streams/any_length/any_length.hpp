// A stream that gives, frame after frame, what a model of any length gives on the whole signal.
#pragma once

#include "compiler/ir/named_graph.hpp"

namespace tfc::streams {

/// See `make_stream`.
std::vector<std::string> stream_any_length(NamedGraph& entry,
                                           std::span<const StreamedInput> inputs);

}  // namespace tfc::streams
