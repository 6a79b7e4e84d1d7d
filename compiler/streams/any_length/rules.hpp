// How each kind of node streams. Each function is for a node whose first result is the one that it
// returns, and fails with the reason if the node cannot stream.
#pragma once

#include "compiler/streams/any_length/translation.hpp"
#include "compiler/streams/frame/slide.hpp"

namespace tfc::streams {

// item_by_item.cpp
Stream stream_item_by_item(Translation& signal, const Node& node);
Stream stream_reshape(Translation& signal, const Node& node);
/// A Slice that repeats a timeless value along time.
Stream stream_broadcast(Translation& signal, const Node& node);

// windows.cpp
/// Nothing if the node is no Slide along its first operand's time.
std::optional<Slide> slide_of(Translation& signal, const Node& node);
Stream stream_slide(Translation& signal, const Node& node, const Slide& slide);
Stream stream_transposed_convolution(Translation& signal, const Node& node);

// edges.cpp
/// With `before` items of `fill` in front, and if `goes_on`, any number of them behind. The
/// result's excess is left to the caller.
Stream padded(FrameGraph& frame, Stream stream, Int before, bool goes_on, Expr fill);
/// The same with a mirror image of the stream's own items.
Stream mirrored(FrameGraph& frame, Stream stream, Int before, Int after, PadMode mode);
/// A Concat along time.
Stream stream_concat(Translation& signal, const Node& node);

// accumulation.cpp
/// A Scan along time.
Stream stream_scan(Translation& signal, const Node& node);
/// A Reduce over time.
Timeless summarize(Translation& signal, const Node& node);
/// A Slice of some first items, or of one item near the end.
Timeless hold_items(Translation& signal, const Node& node);

// attention.cpp
/// Whether the node is a product with the weights that each step gives to each other step.
bool is_attention(const Translation& signal, const Node& node);
Stream stream_attention(Translation& signal, const Node& node);

// recurrence.cpp
/// A loop over time. It sets all the node's results.
void stream_recurrence(Translation& signal, const Node& node);

}  // namespace tfc::streams
