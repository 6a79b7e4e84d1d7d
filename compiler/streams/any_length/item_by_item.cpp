// The ops whose each item is made of the same item of their operands, and views.

#include <algorithm>
#include <ranges>

#include "compiler/streams/any_length/rules.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

/// Whether the op makes finite numbers of any modest ones.
bool keeps_finite(const Op& op) {
  using enum Function;
  constexpr std::array kBounded = {Cast,
                                   Neg,
                                   Abs,
                                   Sign,
                                   Square,
                                   Floor,
                                   Ceil,
                                   Round,
                                   Sin,
                                   Cos,
                                   Atan,
                                   Tanh,
                                   Erf,
                                   Relu,
                                   Relu6,
                                   LeakyRelu,
                                   Elu,
                                   Selu,
                                   Sigmoid,
                                   Softplus,
                                   Softsign,
                                   Swish,
                                   HardSwish,
                                   Gelu,
                                   GeluTanh,
                                   Add,
                                   Sub,
                                   Mul,
                                   Maximum,
                                   Minimum,
                                   SquaredDifference,
                                   Select,
                                   Quantize};
  if (const auto* elementwise = op.as<Elementwise>())
    return std::ranges::contains(kBounded, elementwise->function);
  return op.moves_elements() || op.is_product() || op.is<Reduce>() || op.is<Fourier>() ||
         op.is<Resize>();
}

/// Time in the result.
TimeAxis common_time(const Translation& signal, const Node& node) {
  std::optional<TimeAxis> common;
  for (const auto& [operand, id] : std::views::enumerate(node.inputs)) {
    if (!signal.is_stream(id)) continue;
    const TimeAxis time = signal.stream(id).time;
    const std::optional<Int> axis = kept_axis(signal.whole(), node, operand, time.axis);
    if (!axis) fail("its {} works across all of time", node.op.name());
    const TimeAxis result{*axis, time.sequences};
    require(result == common.value_or(result),
            "it relates each step of the signal to every other, and is not attention over a "
            "bounded band");
    common = result;
  }
  return common.value();
}

/// An operand with strays that the op can take.
Stream made_harmless(FrameGraph& frame, const Op& op, const Stream& operand) {
  const DType dtype = operand.frame.dtype();
  if (is_integer(dtype) && op.can_fail(dtype))
    return masked(frame, operand, op.is<Gather>() ? 0 : 1);
  return op.is_product() ? tamed(frame, operand) : operand;
}

}  // namespace

Stream stream_item_by_item(Translation& signal, const Node& node) {
  FrameGraph& frame = signal.frame();
  Stream result = signal.result(node.outputs[0], common_time(signal, node));
  std::map<ValueId, Stream> streams;
  result.delay = -kMaxElements;
  result.has_wild_strays = !keeps_finite(node.op);
  for (const ValueId id : node.inputs) {
    if (signal.is_stream(id)) {
      const Stream& operand = streams[id] = made_harmless(frame, node.op, signal.stream(id));
      require(operand.rate == result.rate, "its operands have different rates");
      result.delay = std::max(result.delay, operand.delay);
      result.has_wild_strays |= operand.has_wild_strays;
    } else if (const Timeless other = signal.known_early(id); !other.value.is_constant()) {
      result.delay = std::max(result.delay, other.ready * result.rate);
    }
  }
  const auto computed = [&](Dim count, const std::function<Expr(const Stream&)>& items_in) {
    Exprs operands;
    for (const ValueId id : node.inputs)
      operands.push_back(streams.contains(id) ? items_in(streams.at(id))
                                              : signal.timeless(id).value);
    const Dims shape = with_items(signal.shape_of(node.outputs[0]), result.time, count);
    const auto settled = [&](Dim size) { return signal.sizes().settled(size); };
    return make(resized_to(node.op, shape).with_sizes(settled), operands);
  };
  if (result.delay < 0) {
    const Expr prelude = computed(-result.delay, [&](const Stream& operand) {
      return items_of(operand.prelude.value(), operand.time, 0, -result.delay);
    });
    if (prelude.is_constant()) result.prelude = prelude;
    if (!prelude.is_constant()) result.delay = 0;
  }
  result.frame = computed(frame.granules() * result.rate, [&](const Stream& operand) {
    return delayed(frame, operand, result.delay).frame;
  });
  return result;
}

Stream stream_reshape(Translation& signal, const Node& node) {
  const Stream& operand = signal.stream(node.inputs[0]);
  const Dims& shape = signal.shape_of(node.outputs[0]);
  const Ints axes = signal.sizes().time_axes(shape);
  require(!axes.empty(), "it needs a signal of one length");
  const Dims in_front = signal.sizes().settled(Dims(shape.begin(), shape.begin() + axes[0]));
  const std::optional<TimeAxis> time =
      reshaped_time(operand.frame.shape(), operand.time, in_front, axes[0]);
  if (!time) fail("it cuts the whole signal into a fixed number of parts");
  Stream result = signal.result(node.outputs[0], *time);

  // Items that are merged must come in one frame.
  const Ratio scale(result.rate, operand.rate);
  const Stream aligned =
      delayed(signal.frame(), operand, round_up(operand.delay, scale.denominator()));
  const auto reshaped = [&](Expr items, Dim count) {
    return reshape(items, signal.sizes().settled(with_items(shape, *time, count)));
  };
  result.frame = reshaped(aligned.frame, signal.frame().granules() * result.rate);
  result.delay = scale.of(aligned.delay);
  if (aligned.prelude) result.prelude = reshaped(*aligned.prelude, -result.delay);
  result.has_wild_strays = operand.has_wild_strays;
  return result;
}

Stream stream_broadcast(Translation& signal, const Node& node) {
  const Timeless operand = signal.known_early(node.inputs[0]);
  Slice op = *node.op.as<Slice>();
  const Int axis = signal.sizes().time_axes(op.shape)[0];
  require(signal.sizes().number_of(op.step[axis]) == 0,
          "it takes an entry of a table for each step, and the table will run out");
  Stream result = signal.result(node.outputs[0], {axis});
  op.shape[axis] = signal.frame().granules() * result.rate;
  for (Dims* sizes : {&op.start, &op.step, &op.shape}) *sizes = signal.sizes().settled(*sizes);
  result.frame = slice(operand.value, op);
  result.delay = operand.ready * result.rate;
  return result;
}

}  // namespace tfc::streams
