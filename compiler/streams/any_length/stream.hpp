// A value of the whole signal as the frames that make it up, and how to delay and mask those.
#pragma once

#include "compiler/streams/frame/history.hpp"

namespace tfc::streams {

/// Item i of all the frames in a row is item i - delay of the whole value. Those that lie before
/// its start or after its end are *strays*, and may hold anything.
struct Stream {
  Expr frame;
  TimeAxis time;
  Int rate = 1;
  Int delay = 0;
  /// The whole value's items less `rate` for each granule, if that is a constant.
  std::optional<Int> excess;
  /// With a negative delay: the items that come before the first frame. They are made of padding
  /// alone, and so are a constant.
  std::optional<Expr> prelude;
  /// Whether strays may be infinite or NaN, as after the logarithm of a history's zeros.
  bool has_wild_strays = false;

  Dim count() const { return item_count(frame, time); }
  /// The items that are still to come when the signal ends. If it is negative, the stream gives
  /// strays before the end is known.
  Int tail() const;
  /// The granules that it takes to bring those out.
  Int flush_granules() const { return ceil_div(std::max<Int>(tail(), 0), rate); }
};

/// Items of this frame and of earlier ones.
Expr recall(FrameGraph& frame, const Stream& stream, const Reading& reading);
NewItems new_items_of(const Stream& stream);

/// The stream with at least that delay.
Stream delayed(FrameGraph& frame, const Stream& stream, Int delay);
/// With enough delay that the end of the signal is known by the time of the first stray after it.
Stream ending_in_time(FrameGraph& frame, const Stream& stream);

/// The places in this frame of the whole value's first item, and of the one after its last. They
/// are int32 scalars, and stop changing once they are far outside the frame.
Expr place_of_start(FrameGraph& frame, const Stream& stream);
Expr place_of_end(FrameGraph& frame, const Stream& stream);
/// 0, 1, ... as int32.
Expr places(FrameGraph& frame, Dim count);

enum class Ends : std::uint8_t { kStart, kEnd, kBoth };

/// For each item of the frame, whether it is no stray at those ends. Nothing if none can be.
std::optional<Expr> real_items(FrameGraph& frame, const Stream& stream, Ends ends);
/// The stream with the element `fill` for its strays at those ends.
Stream masked(FrameGraph& frame, Stream stream, Ends ends, Expr fill);
/// The same for all the strays that can be told, with a number.
Stream masked(FrameGraph& frame, const Stream& stream, double fill);
/// With finite strays. Winograd's methods would spread a NaN to real items, and int8 refuses one.
Stream tamed(FrameGraph& frame, const Stream& stream);

}  // namespace tfc::streams
