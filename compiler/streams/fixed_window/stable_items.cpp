#include "compiler/streams/fixed_window/stable_items.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/streams/frame/frame_graph.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

/// A Gather of constant indices that go up evenly along their first dimension.
std::optional<Slide> framing_of(Graph& scratch, const Node& node, const Value& indices,
                                TimeAxis time) {
  const auto* gather = node.op.as<Gather>();
  if (gather == nullptr || TimeAxis{gather->axis} != time || gather->batch_dims != 0 ||
      indices.type.rank() == 0 || indices.type.shape[0].fixed() < 2)
    return std::nullopt;
  const Expr all(scratch, scratch.add_constant(indices.type.fixed(), indices.constant));
  const Expr first = slice_along(all, 0, 0, 1);
  const Ints places = all.ints();
  const Int width = first.count().fixed();
  const Int stride = places[width] - places[0];
  for (Int i = width; i < std::ssize(places); ++i) {
    if (places[i] - places[i - width] != stride) return std::nullopt;
  }
  return stride > 0 ? std::optional(Slide::framing(node.op, first, stride)) : std::nullopt;
}

Movement after_slide(const Movement& from, const Slide& slide, Int count) {
  const Int begin = ceil_div(from.stable.begin + slide.before, slide.stride);
  const Int last = floor_div(from.stable.end + slide.before - slide.reach(), slide.stride);
  return {.time = from.time,
          .count = count,
          .share = from.share * Ratio(1, slide.stride),
          .stable = {std::max<Int>(begin, 0), std::min(last + 1, count)},
          .slide = slide};
}

std::optional<Movement> after_reshape(const Movement& from, const Dims& before, const Dims& after) {
  // Time goes into the last dimension that leaves whole sequences in front of it.
  for (const Int axis : std::views::reverse(iota(std::ssize(after)))) {
    const std::optional<TimeAxis> time = reshaped_time(before, from.time, after, axis);
    if (!time) continue;
    if (!after[axis].is_multiple_of(time->sequences)) return std::nullopt;
    const Int count = after[axis].fixed() / time->sequences;
    const Ratio scale(count, from.count);
    const Int group = scale.denominator();
    return Movement{.time = *time,
                    .count = count,
                    .share = from.share * scale,
                    .stable = {scale.of(round_up(from.stable.begin, group)),
                               scale.of(from.stable.end / group * group)}};
  }
  return std::nullopt;
}

class MovementFinder {
 public:
  MovementFinder(const Graph& window, std::span<const StreamedInput> inputs)
      : window_(&window), frame_(inputs[0].most_frame) {
    for (const StreamedInput& input : inputs) {
      const Int count = length_of(window, input).fixed();
      require(count > 0, "input '{}' has a window of no items", input.name);
      found_.of_values.emplace(signal_of(window, input),
                               Movement{.time = {input.axis},
                                        .count = count,
                                        .share = share_of_frame(input, inputs),
                                        .stable = {0, count}});
    }
  }

  Movements run() {
    const NodeIds order = window_->ordered_nodes();
    for (const NodeId id : order) {
      const Node& node = window_->node(id);
      const std::optional<Movement> movement = may_move(node) ? after(node) : std::nullopt;
      if (!movement) continue;
      const Int added =
          ceil_div(frame_ * movement->share.numerator(), movement->share.denominator());
      if (movement->stable.size() > added) found_.of_values.emplace(node.outputs[0], *movement);
    }
    for (const NodeId id : std::views::reverse(order)) {
      if (saves_nothing(window_->node(id))) found_.of_values.erase(window_->node(id).outputs[0]);
    }
    for (const Movement& movement : std::views::values(found_.of_values))
      found_.granule = std::lcm(found_.granule, movement.share.denominator());
    return std::move(found_);
  }

 private:
  /// An op that computes nothing, and that no moving value needs, would only restrict the frame.
  bool saves_nothing(const Node& node) const {
    if (node.outputs.size() != 1 || !node.op.only_moves_data()) return false;
    return std::ranges::none_of(window_->value(node.outputs[0]).readers, [&](NodeId reader) {
      return reader != kNone && !window_->node(reader).outputs.empty() &&
             movement_of(window_->node(reader).outputs[0]) != nullptr;
    });
  }

  const Movement* movement_of(ValueId id) const {
    const auto found = found_.of_values.find(id);
    return found != found_.of_values.end() ? &found->second : nullptr;
  }

  /// Any operand but a constant or a moving value might have been another in an earlier run.
  bool may_move(const Node& node) const {
    const auto moves = [&](ValueId id) { return movement_of(id) != nullptr; };
    const auto is_known = [&](ValueId id) { return moves(id) || window_->value(id).constant; };
    if (node.outputs.size() != 1 || node.body || node.origin.guard != kNone) return false;
    const SymbolicType& result = window_->value(node.outputs[0]).type;
    return result.dtype != DType::String && !result.shape.varies() && !result.count().is(0) &&
           std::ranges::any_of(node.inputs, moves) && std::ranges::all_of(node.inputs, is_known);
  }

  std::optional<Movement> after(const Node& node) const {
    const Dims& shape = window_->value(node.outputs[0]).type.shape;
    const Movement* first = movement_of(node.inputs[0]);
    const auto moves = [&](ValueId id) { return movement_of(id) != nullptr; };
    if (first == nullptr || std::ranges::count_if(node.inputs, moves) > 1)
      return item_by_item(node);
    if (node.op.is<Reshape>())
      return after_reshape(*first, window_->value(node.inputs[0]).type.shape, shape);
    Graph scratch;
    const std::optional<Slide> slide = Slide::of(node.op, first->time, &Dim::as_fixed).or_else([&] {
      return framing_of(scratch, node, window_->value(node.inputs.back()), first->time);
    });
    if (!slide) return item_by_item(node);
    const Dim extent = shape[first->time.axis];
    // A slice of merged sequences would drop some of them, and not the end of each.
    if (first->time.sequences > 1 && !extent.is(first->count * first->time.sequences))
      return std::nullopt;
    return after_slide(*first, *slide, extent.fixed() / first->time.sequences);
  }

  std::optional<Movement> item_by_item(const Node& node) const {
    std::optional<Movement> result;
    for (const auto& [operand, id] : std::views::enumerate(node.inputs)) {
      const Movement* from = movement_of(id);
      if (from == nullptr) continue;
      const std::optional<Int> axis = kept_axis(*window_, node, operand, from->time.axis);
      if (!axis) return std::nullopt;
      const TimeAxis time{*axis, from->time.sequences};
      if (!result) result = Movement{time, from->count, from->share, from->stable};
      if (result->time != time || result->count != from->count || result->share != from->share)
        return std::nullopt;
      result->stable = {std::max(result->stable.begin, from->stable.begin),
                        std::min(result->stable.end, from->stable.end)};
    }
    return result && has_timeless_constants(node, result->time.axis) ? result : std::nullopt;
  }

  /// A constant that differs along time, as an embedding of positions does, stays where it is.
  bool has_timeless_constants(const Node& node, Int time) const {
    for (const auto& [operand, id] : std::views::enumerate(node.inputs)) {
      if (movement_of(id) != nullptr) continue;
      for (const auto& [axis, extent] : std::views::enumerate(window_->value(id).type.shape)) {
        if (!extent.is(1) && kept_axis(*window_, node, operand, axis) == time) return false;
      }
    }
    return true;
  }

  const Graph* window_;
  /// The most items of the first streamed input that one run takes.
  Int frame_;
  Movements found_;
};

}  // namespace

Movements find_movements(const Graph& window, std::span<const StreamedInput> inputs) {
  return MovementFinder(window, inputs).run();
}

}  // namespace tfc::streams
