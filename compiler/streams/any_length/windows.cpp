// The ops that slide a window along time. Each pads its operand, and then reads a history of that.

#include "compiler/build/formulas/constants.hpp"
#include "compiler/streams/any_length/excerpt.hpp"
#include "compiler/streams/any_length/rules.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

/// A Gather of a stream, at indices that go up evenly with the position.
std::optional<Slide> framing_of(Translation& signal, const Node& node, TimeAxis time) {
  const auto* gather = node.op.as<Gather>();
  if (gather == nullptr || TimeAxis{gather->axis} != time) return std::nullopt;
  const ValueId indices = node.inputs[1];
  require(gather->batch_dims == 0 && !signal.has_data(indices) &&
              signal.sizes().time_axes(signal.shape_of(indices)) == Ints{0},
          "it may pick items from anywhere in the signal");
  Graph scratch = signal.whole().new_sibling();
  Excerpt excerpt(signal, scratch, {});
  const Drifting first = excerpt.of(indices, {{0, {.start = 0, .count = 1}}});
  require(first.drift >= 1 && excerpt.period() == 1 && first.value.is_constant(),
          "it does not read the signal forwards in even steps");
  return Slide::framing(node.op, first.value, static_cast<Int>(first.drift));
}

/// The op with no symbol of time in it. What it says of the time axis is dropped.
Op settled_beside(const SignalSizes& sizes, Op op, Int axis) {
  const auto without_window = [&](auto attributes) {
    attributes.window[axis - 1].input = attributes.window[axis - 1].pad_after = 0;
    return Op(attributes);
  };
  if (op.is<Convolution>()) op = without_window(*op.as<Convolution>());
  if (op.is<Pool>()) op = without_window(*op.as<Pool>());
  if (op.is<Slice>()) {
    Slice part = *op.as<Slice>();
    part.shape[axis] = 0;
    op = part;
  }
  if (op.is<Pad>()) {
    Pad padding = *op.as<Pad>();
    padding.after[axis] = 0;
    op = padding;
  }
  return op.with_sizes([&](Dim size) { return sizes.settled(size); });
}

/// The stream without its first `count` items.
Stream cropped(Stream stream, Int count) {
  stream.delay += count;
  if (stream.excess) *stream.excess -= count;
  if (stream.delay >= 0) stream.prelude.reset();
  if (stream.prelude) stream.prelude = items_of(*stream.prelude, stream.time, count, -stream.delay);
  return stream;
}

/// Slides with no padding. `operands` has all but the first. The caller sets the result's excess.
Stream slid(FrameGraph& frame, const Stream& stream, Slide slide, Exprs operands) {
  const Int stride = slide.stride;
  Stream result{.time = stream.time,
                .rate = stream.rate / stride,
                .delay = ceil_div(stream.delay + slide.reach() - stride, stride),
                .has_wild_strays = stream.has_wild_strays};
  operands.insert(operands.begin(), stream.frame);
  if (result.delay < 0) {
    operands[0] = items_of(stream.prelude.value(), stream.time, 0,
                           (-result.delay - 1) * stride + slide.reach());
    const Expr prelude = slide.on(operands);
    if (prelude.is_constant()) result.prelude = prelude;
    if (!prelude.is_constant()) result.delay = 0;
  }
  const Int start = stream.delay - result.delay * stride;
  Reading reading{.start = start, .count = stream.count() - stride + slide.reach()};
  // Where taps lie further apart than a frame is long, the items between them need not be read.
  if (const Int longest = stream.count().most(); slide.dilation > longest && slide.taps > 1) {
    const Int skip = slide.dilation - longest;
    const Reading only_taps{start, reading.count - (slide.taps - 1) * skip, longest, skip};
    if (pays_as_ring(new_items_of(stream), only_taps)) {
      reading = only_taps;
      slide.dilation = longest;
    }
  }
  operands[0] = recall(frame, stream, reading);
  result.frame = slide.on(operands);
  return result;
}

/// The share of each window that lies on the signal, by which an average pool must divide.
Stream covered_share(FrameGraph& frame, const Stream& stream, Slide slide, bool goes_on) {
  Stream ones = stream;
  const Dims single(stream.frame.rank(), 1);
  ones.frame = filled(stream.frame, with_items(single, stream.time, stream.count()), 1);
  if (ones.prelude)
    ones.prelude = filled(ones.frame, with_items(single, ones.time, -ones.delay), 1);
  Pool pool = *slide.op.as<Pool>();
  std::ranges::fill(pool.window, SymbolicWindowAxis{});
  slide.op = pool;
  return slid(frame, padded(frame, ones, slide.before, goes_on, scalar_like(ones.frame, 0)), slide,
              {});
}

/// What a window sees beyond the signal.
Expr padding_of(const Op& op, Expr x, const Exprs& other_operands) {
  if (op.is<Pad>()) return other_operands[0];
  const bool is_max = op.is<Pool>() && op.as<Pool>()->kind == PoolKind::Max;
  return is_max ? outer_limit(x, false) : scalar_like(x, 0);
}

}  // namespace

std::optional<Slide> slide_of(Translation& signal, const Node& node) {
  const TimeAxis time = signal.stream(node.inputs[0]).time;
  const auto number_of = [&](Dim size) { return signal.sizes().number_of(size); };
  return Slide::of(node.op, time, number_of).or_else([&] {
    return framing_of(signal, node, time);
  });
}

Stream stream_slide(Translation& signal, const Node& node, const Slide& given) {
  FrameGraph& frame = signal.frame();
  Stream operand = signal.stream(node.inputs[0]);
  require(operand.rate % given.stride == 0, "its stride does not fit the lengths of the signal");
  const Stream timing = signal.result(node.outputs[0], given.time, operand.rate / given.stride);
  require(given.time.sequences == 1 || timing.excess == operand.excess,
          "it cuts across signals that lie one after another");
  Exprs others;
  for (std::size_t i = 1; i < node.inputs.size() && !node.op.is<Gather>(); ++i) {
    const Timeless other = signal.known_early(node.inputs[i]);
    require(other.ready == 0, "its filter or its padding comes from the signal");
    others.push_back(other.value);
  }
  const Int after = signal.sizes().most_of(given.after());
  Slide slide = given;
  slide.op = settled_beside(signal.sizes(), given.op, given.time.axis);

  if (node.op.is_product()) operand = tamed(frame, operand);
  if (slide.before < 0) operand = cropped(operand, -std::exchange(slide.before, 0));
  const bool is_padded = slide.before > 0 || after > 0;
  Stream wider = operand;
  if (is_padded) {
    wider = slide.mirrors() ? mirrored(frame, operand, slide.before, after, node.op.as<Pad>()->mode)
                            : padded(frame, operand, slide.before, after > 0,
                                     padding_of(node.op, operand.frame, others));
  }
  Stream result = slid(frame, wider, slide, others);
  result.excess = timing.excess;
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr || pool->kind == PoolKind::Max || !is_padded) return result;

  // A window of strays alone gives 0 / 0.
  result.has_wild_strays = true;
  const Stream share = covered_share(frame, operand, slide, after > 0);
  result = delayed(frame, result, share.delay);
  const Stream divisor = delayed(frame, share, result.delay);
  result.frame = result.frame / divisor.frame;
  if (result.prelude) result.prelude = *result.prelude / divisor.prelude.value();
  return result;
}

Stream stream_transposed_convolution(Translation& signal, const Node& node) {
  FrameGraph& frame = signal.frame();
  Stream operand = delayed(frame, tamed(frame, signal.stream(node.inputs[0])), 0);
  const Timeless filter = signal.known_early(node.inputs[1]);
  require(filter.ready == 0, "its filter comes from the signal");
  ConvolutionInputGradient op = *node.op.as<ConvolutionInputGradient>();
  SymbolicWindowAxis& along = op.window[operand.time.axis - 1];
  const Int stride = along.stride;
  const Int crop = signal.sizes().settled(along.pad_before).fixed();
  Stream result = signal.result(node.outputs[0], operand.time, operand.rate * stride);

  // No stray may add to a real item.
  const Expr zero = scalar_like(operand.frame, 0);
  const bool reaches_past_end =
      !result.excess || !operand.excess || *result.excess + crop > *operand.excess * stride;
  if (reaches_past_end) operand = masked(frame, ending_in_time(frame, operand), Ends::kEnd, zero);
  operand = masked(frame, operand, Ends::kStart, zero);

  const Int earlier = (along.reach() - 1) / stride;
  along.input = operand.count() * stride;
  along.pad_before = earlier * stride;
  along.pad_after = std::max<Int>(along.reach() - stride, 0);
  const Expr items =
      recall(frame, operand, {.start = -earlier, .count = operand.count() + earlier});
  const auto settled = [&](Dim size) { return signal.sizes().settled(size); };
  result.frame = make(Op(op).with_sizes(settled), {items, filter.value});
  result.delay = operand.delay * stride + crop;
  return result;
}

}  // namespace tfc::streams
