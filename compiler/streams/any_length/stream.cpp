#include "compiler/streams/any_length/stream.hpp"

#include "compiler/build/formulas/constants.hpp"
#include "compiler/contract/limits.hpp"

namespace tfc::streams {
namespace {

/// `granules * rate` as int32, cut down to what is far beyond any frame and any delay.
Expr as_items(Expr granules, Int rate) {
  constexpr Int kFar = 16 * kMaxStreamItems;
  const Int most = kFar / rate;
  return cast(minimum(maximum(granules, -most), most) * rate, DType::I32);
}

}  // namespace

Int Stream::tail() const {
  if (!excess) fail("its operand does not grow evenly with the signal, so its end cannot be told");
  return delay + *excess;
}

NewItems new_items_of(const Stream& stream) {
  const auto before = [stream](Int count) {
    const Int known = stream.prelude ? std::min(count, -stream.delay) : 0;
    const Expr zeros = zero_items(stream.frame, stream.time, count - known);
    if (!stream.prelude) return zeros;
    const Expr last = items_of(*stream.prelude, stream.time, -stream.delay - known, known);
    return joined_items({zeros, last}, stream.time);
  };
  return {.items = stream.frame, .time = stream.time, .rate = stream.rate, .before = before};
}

Expr recall(FrameGraph& frame, const Stream& stream, const Reading& reading) {
  return recall(frame, new_items_of(stream), reading);
}

Stream delayed(FrameGraph& frame, const Stream& stream, Int delay) {
  if (delay <= stream.delay) return stream;
  Stream later = stream;
  later.frame = recall(frame, stream, {.start = stream.delay - delay, .count = stream.count()});
  later.delay = delay;
  later.prelude.reset();
  if (delay < 0) later.prelude = items_of(stream.prelude.value(), stream.time, 0, -delay);
  return later;
}

Stream ending_in_time(FrameGraph& frame, const Stream& stream) {
  return delayed(frame, stream, stream.delay - stream.tail());
}

Expr place_of_start(FrameGraph& frame, const Stream& stream) {
  return stream.delay - as_items(frame.elapsed(), stream.rate);
}

Expr place_of_end(FrameGraph& frame, const Stream& stream) {
  return as_items(frame.remaining(), stream.rate) + stream.tail();
}

Expr places(FrameGraph& frame, Dim count) {
  return first_numbers(frame.graph(), iota(count.most()), count);
}

std::optional<Expr> real_items(FrameGraph& frame, const Stream& stream, Ends ends) {
  // The delay and the tail go into the constants, so that all streams of a rate share the rest.
  const auto counted_from = [&](Int first) {
    Ints numbers = iota(stream.count().most());
    for (Int& number : numbers) number += first;
    return first_numbers(frame.graph(), numbers, stream.count());
  };
  std::optional<Expr> real;
  if (ends != Ends::kEnd && stream.delay > 0)
    real = less_equal(-counted_from(-stream.delay), as_items(frame.elapsed(), stream.rate));
  if (ends == Ends::kStart) return real;
  const Expr goes_on = less(counted_from(-stream.tail()), as_items(frame.remaining(), stream.rate));
  return real ? both(*real, goes_on) : goes_on;
}

Stream masked(FrameGraph& frame, Stream stream, Ends ends, Expr fill) {
  if (const std::optional<Expr> real = real_items(frame, stream, ends))
    stream.frame = items_where(*real, stream.frame, fill, stream.time);
  return stream;
}

Stream masked(FrameGraph& frame, const Stream& stream, double fill) {
  const Expr element = reshape(filled(stream.frame, {1}, fill), {});
  Stream result = masked(frame, stream, stream.excess ? Ends::kBoth : Ends::kStart, element);
  result.has_wild_strays = false;
  return result;
}

Stream tamed(FrameGraph& frame, const Stream& stream) {
  return stream.has_wild_strays && is_float(stream.frame.dtype()) ? masked(frame, stream, 0)
                                                                  : stream;
}

}  // namespace tfc::streams
