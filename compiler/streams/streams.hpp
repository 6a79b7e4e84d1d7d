// Turns the graph of a whole signal into one that takes a frame in each run.
// docs/streams.md says what that computes, and docs/architecture.md how.
#pragma once

#include "compiler/ir/named_graph.hpp"

namespace tfc {

/// Gives the entry the graph of one frame, and its timing. In the graph that it comes with, the
/// streamed inputs' extents along time are either all fixed, and are then a window, or all symbols
/// with a range of long signals. Returns notes for the user.
std::vector<std::string> make_stream(NamedGraph& entry, std::span<const StreamedInput> inputs);

}  // namespace tfc
