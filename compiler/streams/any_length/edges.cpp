// Puts items before the start of a stream and after its end.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/streams/any_length/rules.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

/// Renumbers a stream whose frames already hold the end of `prefix` where they had strays. The rest
/// of that must be a constant, and becomes the prelude.
Stream renumbered(Stream stream, Int count, const std::function<Expr(Int)>& first_of_prefix) {
  const Int in_prelude = std::min(count, count - stream.delay);
  stream.delay -= count;
  if (in_prelude <= 0) return stream;
  Exprs parts = {first_of_prefix(in_prelude)};
  if (stream.prelude) parts.push_back(*stream.prelude);
  stream.prelude = joined_items(parts, stream.time);
  return stream;
}

/// For each place of the frame, the item of `items` that lies there if its first is at `first`.
Expr laid_from(FrameGraph& frame, const Stream& stream, Expr items, Expr first) {
  const Dim last = item_count(items, stream.time) - 1;
  return items_at(items, stream.time,
                  minimum(maximum(places(frame, stream.count()) - first, 0), last));
}

Stream prefixed(FrameGraph& frame, Stream stream, const Timeless& prefix) {
  const Int count = item_count(prefix.value, stream.time).fixed();
  if (!prefix.value.is_constant())
    stream = delayed(frame, stream, count + prefix.ready * stream.rate);
  if (const std::optional<Expr> real = real_items(frame, stream, Ends::kStart)) {
    const Expr laid = laid_from(frame, stream, prefix.value, place_of_start(frame, stream) - count);
    stream.frame = items_where(*real, stream.frame, laid, stream.time);
  }
  if (stream.excess) *stream.excess += count;
  return renumbered(stream, count,
                    [&](Int first) { return items_of(prefix.value, stream.time, 0, first); });
}

Stream suffixed(FrameGraph& frame, Stream stream, const Timeless& suffix) {
  // Its first item must not come before the granule in which it becomes final.
  const Int least_tail = std::max<Int>(suffix.flush_granules - 1, 0) * stream.rate;
  stream = delayed(frame, stream, stream.delay - stream.tail() + least_tail);
  const Expr laid = laid_from(frame, stream, suffix.value, place_of_end(frame, stream));
  stream.frame =
      items_where(real_items(frame, stream, Ends::kEnd).value(), stream.frame, laid, stream.time);
  stream.excess = stream.excess.value() + item_count(suffix.value, stream.time).fixed();
  return stream;
}

}  // namespace

Stream padded(FrameGraph& frame, Stream stream, Int before, bool goes_on, Expr fill) {
  if (goes_on) stream = ending_in_time(frame, stream);
  if (before > 0 && !fill.is_constant()) stream = delayed(frame, stream, before);
  if (before > 0 || goes_on)
    stream = masked(frame, stream,
                    !goes_on     ? Ends::kStart
                    : before > 0 ? Ends::kBoth
                                 : Ends::kEnd,
                    fill);
  stream.has_wild_strays |= !std::isfinite(fill.scalar().value_or(kInfinity));
  return renumbered(stream, before, [&](Int count) {
    return broadcast_to(reshape(fill, {}), with_items(stream.frame.shape(), stream.time, count));
  });
}

Stream mirrored(FrameGraph& frame, Stream stream, Int before, Int after, PadMode mode) {
  stream = delayed(frame, after > 0 ? ending_in_time(frame, stream) : stream, 0);
  // The first item of the result is the operand's item `before`, and so must wait for that.
  const Int lag = 2 * before;
  const Int kept = lag + 2 * after;
  const Int repeats_edge = mode == PadMode::Symmetric ? 1 : 0;
  Expr place = places(frame, stream.count()) - lag;
  const Expr straight = place;
  if (before > 0) {
    const Expr start = place_of_start(frame, stream);
    place = select(less(straight, start), 2 * start - repeats_edge - straight, place);
  }
  if (after > 0) {
    const Expr end = place_of_end(frame, stream);
    place = select(less(straight, end), place, 2 * end - (2 - repeats_edge) - straight);
  }
  const Dim count = stream.count() + kept;
  const Expr recent = recall(frame, stream, {.start = -kept, .count = count});
  stream.frame = items_at(recent, stream.time, minimum(maximum(place + kept, 0), count - 1));
  stream.delay += before;
  return stream;
}

Stream stream_concat(Translation& signal, const Node& node) {
  const auto is_stream = [&](ValueId id) { return signal.is_stream(id); };
  require(std::ranges::count_if(node.inputs, is_stream) == 1,
          "it puts one whole signal after another");
  const auto middle = std::ranges::find_if(node.inputs, is_stream);
  Stream stream = signal.stream(*middle);
  require(stream.time == TimeAxis{node.op.as<Concat>()->axis},
          "it cuts across signals that lie one after another");
  for (const ValueId id : std::ranges::subrange(middle + 1, node.inputs.end()))
    stream = suffixed(signal.frame(), stream, signal.timeless(id));
  for (const ValueId id : std::views::reverse(std::ranges::subrange(node.inputs.begin(), middle)))
    stream = prefixed(signal.frame(), stream, signal.known_early(id));
  // Items of the signal that are not there yet may have been computed from zeros.
  stream.has_wild_strays |= std::ranges::any_of(
      node.inputs, [&](ValueId id) { return id != *middle && signal.has_data(id); });
  return stream;
}

}  // namespace tfc::streams
