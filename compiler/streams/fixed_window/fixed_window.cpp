#include "compiler/streams/fixed_window/fixed_window.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/rewrite/rules.hpp"
#include "compiler/streams/fixed_window/stable_items.hpp"
#include "compiler/streams/fixed_window/window_cost.hpp"
#include "compiler/streams/frame/history.hpp"

namespace tfc::streams {
namespace {

/// What the frame's graph has of a value that moves.
struct MovingValue {
  const Movement* movement = nullptr;
  Int rate = 1;
  std::optional<Expr> front;
  /// It begins at item `back_begin`. An input has none, and reads all from its history.
  std::optional<Expr> back;
  Int back_begin = 0;
  /// The last stable items, which this frame adds.
  Expr fresh;
  /// The last `rate` stable items in a silent window. All before them repeat these.
  Expr silence;
};

class WindowRewriter {
 public:
  WindowRewriter(const NamedGraph& entry, std::span<const StreamedInput> inputs)
      : window_(&entry.graph),
        movements_(find_movements(entry.graph, inputs)),
        frame_(entry.graph, entry.name, inputs, movements_.granule) {
    for (const NamedValue& input : window_->inputs()) {
      if (movements_.of_values.contains(input.value)) {
        add_frame(input, entry.quantized_ports);
      } else {
        wholes_[input.value] = frame_.add_input(input);
      }
    }
  }

  Graph run() {
    for (const NodeId id : window_->ordered_nodes()) {
      const Node& node = window_->node(id);
      frame_.graph().set_origin({.sources = node.origin.sources});
      if (!add_moving(node)) add_whole(node);
    }
    for (const auto& [name, value, initial] : window_->outputs()) {
      frame_.graph().set_origin({.sources = {name}});
      frame_.graph().add_output(name, whole(value).id(), initial);
    }
    return frame_.finish();
  }

  const StreamTiming& timing() { return frame_.timing(); }
  const RepeatedWork& repeated_work() const { return repeated_; }

 private:
  using ItemsOf = Expr (WindowRewriter::*)(ValueId, Interval);

  MovingValue begin_moving(ValueId id) const {
    const Movement& movement = movements_.of_values.at(id);
    return {.movement = &movement, .rate = movement.share.of(movements_.granule)};
  }

  void add_frame(const NamedValue& input, const QuantizedPorts& quantized) {
    MovingValue value = begin_moving(input.value);
    const TimeAxis time = value.movement->time;
    value.fresh = frame_.add_frame(input, time.axis, value.rate);
    value.back_begin = value.movement->count;
    value.silence = zero_items(value.fresh, time, value.rate);
    if (const auto port = quantized.inputs.find(input.name); port != quantized.inputs.end())
      value.silence = value.silence + port->second.zero_point;
    moving_.emplace(input.value, value);
    frame_.note_span(value.movement->count, value.rate);
  }

  /// False, with nothing added, if the node must be computed whole.
  bool add_moving(const Node& node) {
    const auto is_ready = [&](ValueId id) {
      return moving_.contains(id) || window_->value(id).constant;
    };
    if (node.outputs.empty() || !movements_.of_values.contains(node.outputs[0]) ||
        !std::ranges::all_of(node.inputs, is_ready))
      return false;
    MovingValue value = begin_moving(node.outputs[0]);
    const auto& [time, count, share, stable, slide] = *value.movement;
    value.silence =
        computed(node, {stable.end - value.rate, stable.end}, &WindowRewriter::silent_items);
    if (!value.silence.is_constant()) return false;

    repeated_.has_edges |= stable.size() < count;
    const Dim added = frame_.granules() * value.rate;
    value.back_begin = stable.end - added.most();
    if (stable.begin > 0) value.front = computed(node, {0, stable.begin}, &WindowRewriter::items);
    value.back = computed(node, {value.back_begin, count}, &WindowRewriter::items);
    value.fresh = items_of(*value.back, time, added.most() - added, added);
    moving_.emplace(node.outputs[0], value);
    return true;
  }

  void add_whole(const Node& node) {
    Exprs operands;
    for (const ValueId id : node.inputs) operands.push_back(whole(id));
    const auto is_stored = [&](ValueId id) { return moving_.contains(id) || stored_.contains(id); };
    if (repeated_.first_whole == nullptr && std::ranges::any_of(node.inputs, is_stored)) {
      stored_.insert_range(node.outputs);
      if (!node.op.only_moves_data()) repeated_.first_whole = &node;
    }
    Origin origin = node.origin;
    if (origin.guard != kNone) origin.guard = whole(origin.guard).id();
    frame_.graph().set_origin(origin);
    const Exprs results = add_copy(node, node.op, operands);
    for (const auto& [id, result] : std::views::zip(node.outputs, results)) wholes_[id] = result;
  }

  Expr whole(ValueId id) {
    if (const auto known = wholes_.find(id); known != wholes_.end()) return known->second;
    return wholes_[id] = moving_.contains(id) ? items(id, {0, moving_.at(id).movement->count})
                                              : frame_.add_constant(window_->value(id));
  }

  /// The `wanted` items of a node's result, from those of its operands that `items_in` gives.
  Expr computed(const Node& node, Interval wanted, ItemsOf items_in) {
    const Movement& result = movements_.of_values.at(node.outputs[0]);
    const auto operands_at = [&](Interval read) {
      Exprs operands;
      for (const ValueId id : node.inputs)
        operands.push_back(moving_.contains(id) ? (this->*items_in)(id, read) : whole(id));
      return operands;
    };
    const Dims shape =
        with_items(window_->value(node.outputs[0]).type.shape, result.time, wanted.size());
    if (node.op.is<Reshape>()) {
      const Ratio scale(moving_.at(node.inputs[0]).movement->count, result.count);
      return reshape(operands_at({scale.of(wanted.begin), scale.of(wanted.end)})[0], shape);
    }
    if (!result.slide) return make(resized_to(node.op, shape), operands_at(wanted));

    const Slide& slide = *result.slide;
    const Int count = moving_.at(node.inputs[0]).movement->count;
    const Interval padded = {wanted.begin * slide.stride - slide.before,
                             (wanted.end - 1) * slide.stride - slide.before + slide.reach()};
    const Int before = std::clamp<Int>(-padded.begin, 0, padded.size());
    const Int after = std::clamp<Int>(padded.end - count, 0, padded.size());
    const Interval read = {std::clamp<Int>(padded.begin, 0, count),
                           std::clamp<Int>(padded.end, 0, count)};
    if (!slide.mirrors()) return slide.on(operands_at(read), before, after);
    // A mirror needs the items that it shows.
    const Interval shown = {
        after > 0 ? std::clamp<Int>(count - after - 1, 0, read.begin) : read.begin,
        before > 0 ? std::clamp(before + 1, read.end, count) : read.end};
    return items_of(slide.on(operands_at(shown), before, after), result.time,
                    read.begin - shown.begin, wanted.size());
  }

  Expr items(ValueId id, Interval wanted) {
    const MovingValue& value = moving_.at(id);
    const auto& [time, count, share, stable, slide] = *value.movement;
    const auto overlap = [&](Int begin, Int end) {
      return Interval{std::max(begin, wanted.begin), std::min(end, wanted.end)};
    };
    Exprs parts;
    if (const Interval part = overlap(0, stable.begin); part.size() > 0)
      parts.push_back(items_of(value.front.value(), time, part.begin, part.size()));
    if (const Interval part = overlap(stable.begin, value.back_begin); part.size() > 0) {
      const auto before = [&](Int kept) {
        return silent_items(id, {stable.end - kept, stable.end});
      };
      const Dim first_fresh = stable.end - item_count(value.fresh, time);
      parts.push_back(recall(frame_, {value.fresh, time, value.rate, before},
                             {.start = part.begin - first_fresh, .count = part.size()}));
    }
    if (const Interval part = overlap(value.back_begin, count); part.size() > 0)
      parts.push_back(
          items_of(value.back.value(), time, part.begin - value.back_begin, part.size()));
    return parts.empty() ? zero_items(value.silence, time, 0) : joined_items(parts, time);
  }

  /// Stable items of a silent window, as a constant.
  Expr silent_items(ValueId id, Interval wanted) {
    const MovingValue& value = moving_.at(id);
    Ints places;
    for (Int item = wanted.begin; item < wanted.end; ++item)
      places.push_back(value.rate - 1 - (value.movement->stable.end - 1 - item) % value.rate);
    return items_at(value.silence, value.movement->time,
                    first_numbers(frame_.graph(), places, wanted.size()));
  }

  const Graph* window_;
  Movements movements_;
  FrameGraph frame_;
  std::map<ValueId, MovingValue> moving_;
  std::map<ValueId, Expr> wholes_;
  /// The views and copies of whole windows of moving values.
  std::set<ValueId> stored_;
  RepeatedWork repeated_;
};

/// Lets a reduction over time and other axes take the others first, which leaves less to keep.
void reduce_time_last(Graph& window, std::span<const StreamedInput> inputs) {
  const Movements movements = find_movements(window, inputs);
  const Rule split = [&](Expr value) -> std::optional<Expr> {
    const auto* op = value.as<Reduce>();
    const auto moving = movements.of_values.find(value.operand(0).id());
    if (op == nullptr || moving == movements.of_values.end() || value.dtype() != DType::F32)
      return std::nullopt;
    const Int time = moving->second.time.axis;
    Ints others = op->axes;
    if (std::erase(others, time) == 0) return std::nullopt;
    return reduce(reduce(value.operand(0), op->reduction, others), op->reduction, {time});
  };
  apply_rules(window, {split});
}

}  // namespace

std::vector<std::string> stream_fixed_window(NamedGraph& entry,
                                             std::span<const StreamedInput> inputs) {
  reduce_time_last(entry.graph, inputs);
  WindowRewriter rewriter(entry, inputs);
  Graph frame = rewriter.run();
  entry.timing = rewriter.timing();
  const double new_share = static_cast<double>(inputs[0].most_frame) /
                           static_cast<double>(entry.timing.inputs.at(inputs[0].name).window);
  std::vector<std::string> notes =
      notes_on(rewriter.repeated_work(), entry.graph, frame, new_share);
  entry.graph = std::move(frame);
  return notes;
}

}  // namespace tfc::streams
