#include "compiler/streams/frame/frame_graph.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/ir/sizes.hpp"
#include "schema/plan_file.hpp"
#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

void check_frame(const StreamedInput& input, Int granule, bool has_window) {
  for (const Int frame : {input.least_frame, input.most_frame}) {
    if (frame % granule == 0) continue;
    const Int below = std::max(frame / granule * granule, granule);
    fail(
        "a frame of {} items does not fit the model's strides; give input '{}' a multiple of {} "
        "along axis {}, such as {} or {}{}",
        frame, input.name, granule, input.axis, below, below + granule,
        has_window ? ""
                   : text("; or, if the model is for one length, give that with --window {}=N",
                          input.name));
  }
}

}  // namespace

Ratio share_of_frame(const StreamedInput& input, std::span<const StreamedInput> inputs) {
  return Ratio(input.most_frame, inputs[0].most_frame);
}

ValueId signal_of(const Graph& whole, const StreamedInput& input) {
  return std::ranges::find(whole.inputs(), input.name, &NamedValue::name)->value;
}

std::string name_of(const Node& node) {
  return node.origin.sources.empty() ? text("a {}", node.op.name())
                                     : text("node '{}'", node.origin.sources[0]);
}

Exprs add_copy(const Node& node, const Op& op, const Exprs& operands) {
  Graph& graph = operands[0].graph();
  if (const auto* sizes = op.as<Sizes>())
    return {size_tensor(graph, operands[0].type().fixed(), sizes->sizes)};
  const ValueIds ids(std::from_range, operands | std::views::transform(&Expr::id));
  Exprs results;
  for (const ValueId id : node.body ? graph.add_loop(*node.body, ids) : graph.add(op, ids))
    results.emplace_back(graph, id);
  return results;
}

FrameGraph::FrameGraph(const Graph& whole, std::string entry, std::span<const StreamedInput> inputs,
                       Int granule)
    : whole_(&whole), graph_(whole.new_sibling()), entry_(std::move(entry)), granule_(granule) {
  const StreamedInput& first = inputs[0];
  check_frame(first, granule, !length_of(whole, first).varies());
  frame_ = graph_.sizes().add_symbol(SizeKind::Given, first.least_frame, first.most_frame, {},
                                     text("{}[{}]", first.name, first.axis));
  granules_ = frame_ / granule;
}

Expr FrameGraph::add_frame(const NamedValue& input, Int axis, Int rate) {
  SymbolicType type = whole_->value(input.value).type;
  timing_.inputs[input.name] = {
      .time_axis = axis, .rate = rate, .window = type.shape[axis].as_fixed().value_or(0)};
  type.shape[axis] = frame_.varies() ? frame_ : granules_ * rate;
  require(type.dtype != DType::String, "input '{}' has strings, which a stream cannot keep",
          input.name);
  require(!with_items(type.shape, {axis}, 1).varies() && !type.count().is(0),
          "a stream keeps a history of input '{0}', so only its frame may be a range, and no "
          "dimension may be 0; give the others in --input {0}=SHAPE a number each",
          input.name);
  const Expr frame(graph_, graph_.add_input(input.name, type));
  graph_.set_origin({.sources = {input.name}});
  return conformed(
      frame, with_items(type.shape, {axis}, granules_ * rate),
      text("the frame does not fit the model's strides; give it a multiple of {} items", granule_));
}

Expr FrameGraph::add_input(const NamedValue& input) {
  return {graph_, graph_.add_input(input.name, whole_->value(input.value).type, input.initial)};
}

Expr FrameGraph::add_constant(const Value& value) {
  return {graph_, graph_.add_constant(value.type.fixed(), value.constant)};
}

Expr FrameGraph::add_variable(std::string_view purpose, Expr initial) {
  require(initial.is_constant(), "the first value of its {} is too much work to compute", purpose);
  require(initial.dtype() != DType::String, "a stream cannot keep strings");
  const ValueId id =
      graph_.add_input(text("{}{}{}", stream_prefix(entry_), purpose, variables_.size()),
                       initial.type(), initial.value().constant);
  variables_[id] = {.input = graph_.inputs().back(), .next = Expr(graph_, id)};
  return {graph_, id};
}

void FrameGraph::assign(Expr variable, Expr next) { variables_.at(variable.id()).next = next; }

Expr FrameGraph::add_counter(std::string_view purpose, Int first, Dim change) {
  const Expr counter = add_variable(purpose, size_scalar(graph_, first));
  assign(counter, counter + change);
  return counter;
}

Expr FrameGraph::elapsed() {
  if (!elapsed_) elapsed_ = add_counter("elapsed", 0, granules_);
  return *elapsed_;
}

Expr FrameGraph::remaining() {
  if (!remaining_) remaining_ = add_counter("remaining", 2 * kEndIsUnknown, -granules_);
  return *remaining_;
}

Graph FrameGraph::finish() {
  // The runtime tells by that variable how much of the flush is left.
  ValueIds pending = timing_.flush_granules > 0 ? ValueIds{remaining().id()} : ValueIds();
  for (const NodeId id : graph_.ordered_nodes())
    pending.append_range(values_read_by(graph_.node(id)));
  for (const NamedValue& output : graph_.outputs()) pending.push_back(output.value);
  for (std::vector<bool> is_seen(graph_.mark().values); !pending.empty();) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (is_seen[id]) continue;
    is_seen[id] = true;
    if (const NodeId producer = graph_.value(id).producer; producer != kNone)
      pending.append_range(values_read_by(graph_.node(producer)));
    if (!variables_.contains(id)) continue;
    const auto& [input, next] = variables_.at(id);
    graph_.add_output(input.name, next.id(), input.initial);
    pending.push_back(next.id());
    if (remaining_ && remaining_->id() == id) timing_.end_variable = input.name;
  }
  graph_.set_origin({});
  graph_.remove_unread({});
  graph_.remove_inputs([&](ValueId id) { return variables_.contains(id); });
  return std::move(graph_);
}

}  // namespace tfc::streams
