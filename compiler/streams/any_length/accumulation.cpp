// The ops that carry a value from frame to frame: running sums, reductions over time, and slices
// that keep the first items or the last one.

#include <algorithm>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/ir/sizes.hpp"
#include "compiler/streams/any_length/rules.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

/// The element that leaves a reduction as it is.
Expr neutral_of(Reduction reduction, Expr x) {
  if (reduction != Reduction::Max && reduction != Reduction::Min)
    return scalar_like(x, reduction == Reduction::Product ? 1 : 0);
  const bool is_greatest = reduction == Reduction::Min;
  return x.dtype() == DType::Bool ? scalar_like(x, is_greatest ? 1 : 0)
                                  : outer_limit(x, is_greatest);
}

/// The reduction of this frame's `part` and of all before it.
Expr accumulated(FrameGraph& frame, Reduction reduction, Expr part, Int axis) {
  const Expr total =
      frame.add_variable("total", broadcast_to(neutral_of(reduction, part), part.shape()));
  const Expr next = reduce(concat({total, part}, axis), reduction, {axis});
  frame.assign(total, next);
  return next;
}

/// A variable that takes the items at `wanted` places of the frame where they `arrive`.
Expr held(FrameGraph& frame, const Stream& stream, Expr wanted, Expr arrive) {
  const Expr old =
      frame.add_variable("items", zero_items(stream.frame, stream.time, wanted.count().fixed()));
  const Expr found =
      items_at(stream.frame, stream.time, minimum(maximum(wanted, 0), stream.count() - 1));
  const Expr next = items_where(arrive, found, old, stream.time);
  frame.assign(old, next);
  return next;
}

Timeless first_items(FrameGraph& frame, const Stream& stream, const Ints& positions) {
  const Expr wanted = first_numbers(frame.graph(), positions, std::ssize(positions)) +
                      place_of_start(frame, stream);
  const Expr arrive = both(less_equal(0, wanted), less(wanted, stream.count()));
  return {.value = held(frame, stream, wanted, arrive),
          .ready = (std::ranges::max(positions) + stream.delay) / stream.rate,
          .flush_granules = stream.flush_granules()};
}

Timeless last_item(FrameGraph& frame, const Stream& stream, const Node& node) {
  const Expr last = reshape(minimum(place_of_end(frame, stream), stream.count()) - 1, {1});
  const Expr arrives = less_equal(maximum(place_of_start(frame, stream), 0), last);
  return {.value = held(frame, stream, last, arrives),
          .summary = &node,
          .flush_granules = stream.flush_granules()};
}

}  // namespace

Stream stream_scan(Translation& signal, const Node& node) {
  FrameGraph& frame = signal.frame();
  Stream stream = delayed(frame, signal.stream(node.inputs[0]), 0);
  const TimeAxis time = stream.time;
  require(time.sequences == 1, "it runs across signals that lie one after another");
  const Expr neutral = neutral_of(node.op.as<Scan>()->reduction, stream.frame);
  stream = masked(frame, stream, Ends::kStart, neutral);
  const Expr total =
      frame.add_variable("total", broadcast_to(neutral, with_items(stream.frame.shape(), time, 1)));
  const Expr all = make(node.op, {joined_items({total, stream.frame}, time)});
  frame.assign(total, items_of(all, time, stream.count(), 1));
  stream.frame = items_of(all, time, 1, stream.count());
  return stream;
}

Timeless summarize(Translation& signal, const Node& node) {
  FrameGraph& frame = signal.frame();
  const Reduce& op = *node.op.as<Reduce>();
  const Stream stream = delayed(frame, ending_in_time(frame, signal.stream(node.inputs[0])), 0);
  const Expr x = stream.frame;
  const Int axis = stream.time.axis;
  const Expr real = real_items(frame, stream, Ends::kBoth).value();
  const Expr seen =
      accumulated(frame, Reduction::Sum, reduce(cast(real, DType::I64), Reduction::Sum, {0}), 0);
  const Expr kept = items_where(real, x, neutral_of(op.reduction, x), stream.time);

  Timeless result{.summary = &node, .flush_granules = stream.flush_granules()};
  if (op.reduction != Reduction::Sum && op.reduction != Reduction::Mean) {
    const Expr total = accumulated(frame, op.reduction, reduce(kept, op.reduction, op.axes), axis);
    // Until the first item, an extreme of floats would be infinite.
    result.value = is_float(x.dtype()) ? select(less(0, seen), total, 0) : total;
    return result;
  }
  // A total of float32 would stop growing after some minutes of sound.
  const DType wide = is_float(x.dtype()) ? DType::F64 : DType::I64;
  const Expr terms = x.dtype() == DType::F32 ? kept : cast(kept, wide);
  Expr total =
      accumulated(frame, Reduction::Sum, cast(reduce(terms, Reduction::Sum, op.axes), wide), axis);
  if (op.reduction == Reduction::Mean) {
    const Dim for_each_item = product(with_items(x.shape(), stream.time, 1)) / total.count();
    total = total / cast(maximum(seen * for_each_item, 1), wide);
  }
  result.value = cast(total, x.dtype());
  return result;
}

Timeless hold_items(Translation& signal, const Node& node) {
  FrameGraph& frame = signal.frame();
  const SignalSizes& sizes = signal.sizes();
  Stream stream = delayed(frame, signal.stream(node.inputs[0]), 0);
  require(stream.time.sequences == 1, "it cuts across signals that lie one after another");
  Slice op = *node.op.as<Slice>();
  const Int axis = stream.time.axis;
  const Int count = sizes.settled(op.shape[axis]).fixed();
  const std::optional<Int> start = sizes.number_of(op.start[axis]);
  Timeless result;
  if (start) {
    Ints positions = iota(count);
    for (Int& position : positions)
      position = *start + position * sizes.settled(op.step[axis]).fixed();
    result = first_items(frame, stream, positions);
  } else {
    stream.excess = sizes.excess_of(op.start[axis] + 1, stream.rate);
    require(count == 1 && stream.excess,
            "it takes items whose place depends on the length of the whole signal");
    result = last_item(frame, ending_in_time(frame, stream), node);
  }
  op.start[axis] = 0;
  op.step[axis] = 1;
  for (Dims* each : {&op.start, &op.step, &op.shape}) *each = sizes.settled(*each);
  result.value = slice(result.value, op);
  return result;
}

}  // namespace tfc::streams
