// Goes through the whole signal's graph, and gives each node to the rule for its kind.

#include "compiler/streams/any_length/any_length.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/ir/sizes.hpp"
#include "compiler/streams/any_length/rules.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

/// Whether a check of this value may be made in this frame. Nothing if it may be in any.
std::optional<Expr> is_final(Translation& signal, const Timeless& value) {
  FrameGraph& frame = signal.frame();
  if (value.summary == nullptr) {
    if (value.ready == 0) return std::nullopt;
    return less(value.ready, frame.elapsed() + frame.granules());
  }
  // Once an item has failed a test of all items, no later one can mend that.
  const auto* reduction = value.summary->op.as<Reduce>();
  if (reduction != nullptr && reduction->reduction == Reduction::Min &&
      signal.whole().value(value.summary->inputs[0]).type.dtype == DType::Bool)
    return std::nullopt;
  return less_equal(frame.remaining() + value.flush_granules, frame.granules());
}

/// A node that has nothing to do with time runs as it is, in each frame.
void copy_timeless(Translation& signal, const Node& node) {
  Timeless result;
  Exprs read;
  for (const ValueId id : values_read_by(node)) {
    const Timeless operand = signal.timeless(id);
    read.push_back(operand.value);
    result.ready = std::max(result.ready, operand.ready);
    result.flush_granules = std::max(result.flush_granules, operand.flush_granules);
    if (result.summary == nullptr) result.summary = operand.summary;
  }
  std::optional<Expr> guard = node.op.is<Check>() ? is_final(signal, result) : std::nullopt;
  if (node.origin.guard != kNone) {
    guard = guard ? both(*guard, read[0]) : read[0];
    read.erase(read.begin());
  }
  if (guard) signal.frame().graph().set_origin({guard->id(), node.origin.sources});
  const Op op = node.op.with_sizes([&](Dim size) { return signal.sizes().settled(size); });
  for (const auto& [id, value] : std::views::zip(node.outputs, add_copy(node, op, read))) {
    result.value = value;
    signal.set(id, result);
  }
}

bool mentions_time(const Translation& signal, const Graph& body) {
  bool does = false;
  visit_with_bodies(body, [&](const Graph& graph) {
    for (const NodeId id : graph.ordered_nodes())
      does |= !signal.sizes().time_axes(graph.node(id).op.sizes()).empty();
  });
  return does;
}

/// For a node whose first operand is a stream. Nothing if it works item by item.
std::optional<Stream> along_time(Translation& signal, const Node& node) {
  const Op& op = node.op;
  const Stream& first = signal.stream(node.inputs[0]);
  const Int axis = first.time.axis;
  const bool is_last = axis == first.frame.rank() - 1;
  if (op.is<Reshape>()) return stream_reshape(signal, node);
  if (op.is<Scan>() && is_last) return stream_scan(signal, node);
  if (op.is<ConvolutionInputGradient>() && axis > 0 && !is_last && first.time.sequences == 1)
    return stream_transposed_convolution(signal, node);
  if (const std::optional<Slide> slide = slide_of(signal, node))
    return stream_slide(signal, node, *slide);
  if (const auto* part = op.as<Slice>()) {
    require(signal.sizes().most_of(part->step[axis]) >= 0,
            "it reverses time, as a backward layer does");
  }
  return std::nullopt;
}

Stream stream_of(Translation& signal, const Node& node) {
  const Op& op = node.op;
  if (is_attention(signal, node)) return stream_attention(signal, node);
  if (op.is<Concat>() &&
      signal.sizes().is_time(signal.shape_of(node.outputs[0])[op.as<Concat>()->axis]))
    return stream_concat(signal, node);
  if (signal.is_stream(node.inputs[0])) {
    if (const std::optional<Stream> result = along_time(signal, node)) return *result;
  }
  if (std::ranges::any_of(node.inputs, [&](ValueId id) { return signal.is_stream(id); }))
    return stream_item_by_item(signal, node);
  require(op.is<Slice>(), "it depends on the length of the whole signal");
  return stream_broadcast(signal, node);
}

void translate(Translation& signal, const Node& node) {
  const auto is_stream = [&](ValueId id) { return signal.is_stream(id); };
  const bool has_time = std::ranges::any_of(node.inputs, is_stream) ||
                        std::ranges::any_of(node.outputs, is_stream) ||
                        (node.body && mentions_time(signal, *node.body));
  if (!has_time) return copy_timeless(signal, node);
  require(node.origin.guard == kNone, "it lies in a branch, which a later frame may not take");
  if (node.body) return stream_recurrence(signal, node);
  require(node.outputs.size() == 1, "its {} works across all of time", node.op.name());
  const ValueId result = node.outputs[0];
  if (is_stream(result)) return signal.set(result, stream_of(signal, node));
  if (node.op.is<Reduce>()) return signal.set(result, summarize(signal, node));
  if (node.op.is<Slice>()) return signal.set(result, hold_items(signal, node));
  for (const ValueId id : node.inputs | std::views::filter(is_stream)) signal.stream(id);
  fail("its {} works across all of time", node.op.name());
}

/// Nothing if the node streams.
std::optional<Unstreamable> try_to_translate(Translation& signal, const Node& node) {
  signal.frame().graph().set_origin({.sources = node.origin.sources});
  try {
    translate(signal, node);
    return std::nullopt;
  } catch (const Unstreamable& earlier) {
    return earlier;
  } catch (const Failure& failure) {
    return Unstreamable(text("{} cannot stream: {}", name_of(node), failure.what()));
  }
}

void add_inputs(Translation& signal, std::span<const StreamedInput> streamed) {
  for (const NamedValue& input : signal.whole().inputs()) {
    const auto found = std::ranges::find(streamed, input.name, &StreamedInput::name);
    if (found == streamed.end()) {
      signal.set(input.value, Timeless{signal.frame().add_input(input)});
      continue;
    }
    Stream stream = signal.result(input.value, {found->axis});
    stream.frame = signal.frame().add_frame(input, found->axis, stream.rate);
    signal.set(input.value, stream);
  }
}

void add_output(Translation& signal, const NamedValue& output, const QuantizedPorts& quantized) {
  FrameGraph& frame = signal.frame();
  StreamTiming& timing = frame.timing();
  frame.graph().set_origin({.sources = {output.name}});
  if (!signal.is_stream(output.value)) {
    const Timeless result = signal.timeless(output.value);
    timing.flush_granules = std::max(timing.flush_granules, result.flush_granules);
    return frame.graph().add_output(output.name, result.value.id());
  }
  Stream stream = signal.stream(output.value);
  require(stream.time.sequences == 1,
          "it has the signals of a batch one after another; use a batch of 1");
  require(stream.frame.dtype() != DType::String,
          "it has strings, which a stream cannot give for each step; name the numbers that they "
          "come from with --output");
  stream = delayed(frame, ending_in_time(frame, stream), 0);
  // Strays are given as silence, so that a caller can pass each frame on as it is.
  const auto port = quantized.outputs.find(output.name);
  if (stream.delay > 0 || stream.tail() > 0) {
    const Int silence = port != quantized.outputs.end() ? port->second.zero_point : 0;
    stream = masked(frame, stream, static_cast<double>(silence));
  }
  frame.graph().add_output(output.name, stream.frame.id());
  timing.outputs[output.name] = {.time_axis = stream.time.axis,
                                 .rate = stream.rate,
                                 .delay = stream.delay,
                                 .tail = stream.tail()};
  timing.flush_granules = std::max(timing.flush_granules, stream.flush_granules());
}

}  // namespace

std::vector<std::string> stream_any_length(NamedGraph& entry,
                                           std::span<const StreamedInput> inputs) {
  const Graph& whole = entry.graph;
  Translation signal(whole, entry.name, inputs);
  add_inputs(signal, inputs);
  std::vector<std::string> notes;
  try {
    for (const NodeId id : whole.ordered_nodes()) {
      const Node& node = whole.node(id);
      const std::optional<Unstreamable> reason = try_to_translate(signal, node);
      if (reason && node.has_effect) throw Unstreamable(*reason);
      for (const ValueId output : reason ? node.outputs : ValueIds()) signal.set(output, *reason);
    }
    for (const NamedValue& output : whole.outputs()) {
      if (output.is_state()) {
        notes.push_back(
            text("a signal is one run of the model, so the stream leaves variable '{}' "
                 "as it is",
                 output.name));
        continue;
      }
      in_context([&] { return text("output '{}'", output.name); },
                 [&] { add_output(signal, output, entry.quantized_ports); });
    }
  } catch (const Unstreamable& reason) {
    fail("{}; add --window {}=N to get the model's answer on the latest N items instead",
         reason.what(), inputs[0].name);
  }
  Graph frame = signal.frame().finish();
  entry.timing = signal.frame().timing();
  entry.graph = std::move(frame);
  return notes;
}

}  // namespace tfc::streams
