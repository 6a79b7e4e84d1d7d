// A loop over time runs over the items of a frame, and its state lasts from frame to frame.

#include <algorithm>
#include <ranges>

#include "compiler/ir/sizes.hpp"
#include "compiler/streams/any_length/rules.hpp"
#include "compiler/streams/any_length/time_loop.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

class Recurrence {
 public:
  Recurrence(Translation& signal, const Node& node)
      : signal_(&signal), frame_(&signal.frame()), node_(&node) {
    // A reversed operand has a plainer reason than any that the loop's body can give.
    for (const ValueId id : node.inputs) {
      if (signal.is_stream(id)) signal.stream(id);
    }
    loop_ = time_loop_of(signal, node);
    choose_timing();
  }

  void run() {
    ValueIds operands;
    for (const Int place : iota(std::ssize(node_->inputs))) operands.push_back(operand(place).id());
    // Strays must leave the state as it is. After the end that matters only if it is read.
    const std::optional<Expr> real =
        real_items(*frame_, steps_, reads_last_state() ? Ends::kBoth : Ends::kStart);
    if (real) operands.push_back(real->id());
    Graph& graph = frame_->graph();
    const ValueIds results = graph.add_loop(body(real.has_value()), operands);
    for (const auto& [place, id] : std::views::enumerate(results)) set_result(place, {graph, id});
  }

 private:
  bool is_state(Int place) const {
    return place > 0 && place < std::ssize(node_->outputs) &&
           loop_.roles[place] == LoopRole::kPlain;
  }

  bool reads_last_state() const {
    return std::ranges::any_of(iota(std::ssize(node_->outputs)), [&](Int place) {
      return is_state(place) && !signal_->whole().value(node_->outputs[place]).readers.empty();
    });
  }

  void choose_timing() {
    const std::optional<Int> rate = signal_->sizes().rate_of(loop_.length);
    if (!rate) fail("the loop does not take one step for each item of the signal");
    steps_ = {.frame = places(*frame_, frame_->granules() * *rate),
              .rate = *rate,
              .excess = signal_->sizes().excess_of(loop_.length, *rate)};
    for (const auto& [id, role] : std::views::zip(node_->inputs, loop_.roles)) {
      if (role == LoopRole::kTable)
        steps_.delay = std::max(steps_.delay, signal_->stream(id).delay);
    }
    if (reads_last_state()) steps_.delay -= std::min<Int>(steps_.tail(), 0);
  }

  /// A size of the whole signal's loop, in that of a frame.
  Dim in_frame(Dim size) const {
    const SignalSizes& sizes = signal_->sizes();
    return sizes.is_time(size) && sizes.are_equal(size, loop_.length) ? steps_.count()
                                                                      : sizes.settled(size);
  }

  SymbolicType in_frame(SymbolicType type) const {
    for (Dim& extent : type.shape) extent = in_frame(extent);
    return type;
  }

  Expr operand(Int place) {
    const ValueId id = node_->inputs[place];
    const SymbolicType type = in_frame(signal_->whole().value(id).type);
    switch (loop_.roles[place]) {
      case LoopRole::kTable: {
        const Stream& table = signal_->stream(id);
        require(table.time.sequences == 1, "it runs across signals that lie one after another");
        return delayed(*frame_, table, steps_.delay).frame;
      }
      // Each of its items will be replaced.
      case LoopRole::kList: return signal_->stream(id).frame;
      case LoopRole::kLength:
        return size_tensor(frame_->graph(), type.fixed(),
                           Dims(type.count().fixed(), steps_.count()));
      default: break;
    }
    const Timeless first = signal_->known_early(id);
    require(first.ready == 0, "the loop starts from what later items of the signal give");
    if (!is_state(place)) return first.value;
    if (first.value.is_constant())
      return states_[place] = frame_->add_variable("state", first.value);
    const Expr zeros =
        zero_items(reshape(first.value, {first.value.count()}), {}, type.count().fixed());
    states_[place] = frame_->add_variable("state", reshape(zeros, type.shape));
    return select(equal(frame_->elapsed(), 0), first.value, states_[place]);
  }

  /// With `skips_strays` it has a last input, which says for each step whether it is real.
  Graph body(bool skips_strays) const {
    const Graph& whole = *node_->body;
    Graph body = frame_->graph().new_body();
    std::map<ValueId, ValueId> copies;
    const auto copy_of = [&](ValueId id) {
      const Value& value = whole.value(id);
      if (!copies.contains(id)) copies[id] = body.add_constant(value.type.fixed(), value.constant);
      return Expr(body, copies[id]);
    };
    for (const NamedValue& input : whole.inputs())
      copies[input.value] = body.add_input({}, in_frame(whole.value(input.value).type));
    for (const NodeId id : whole.ordered_nodes()) {
      const Node& node = whole.node(id);
      const ValueId guard = node.origin.guard;
      body.set_origin({guard == kNone ? kNone : copy_of(guard).id(), node.origin.sources});
      const Exprs operands(std::from_range, node.inputs | std::views::transform(copy_of));
      const Op op = node.op.with_sizes([&](Dim size) { return in_frame(size); });
      for (const auto& [output, copy] : std::views::zip(node.outputs, add_copy(node, op, operands)))
        copies[output] = copy.id();
    }

    body.set_origin({.sources = node_->origin.sources});
    std::optional<Expr> is_real;
    if (skips_strays) {
      const Int counter = std::ranges::find(loop_.roles, LoopRole::kStep) - loop_.roles.begin();
      const Expr real(body, body.add_input({}, {DType::Bool, {steps_.count()}}));
      is_real = reshape(make(Gather{}, {real, copy_of(whole.inputs()[counter].value)}), {});
    }
    for (const auto& [place, output] : std::views::enumerate(whole.outputs())) {
      Expr next = copy_of(output.value);
      if (is_real && is_state(place))
        next = select(*is_real, next, copy_of(whole.inputs()[place].value));
      body.add_output({}, next.id());
    }
    body.set_origin({});
    body.remove_unread({});
    return body;
  }

  void set_result(Int place, Expr value) {
    const ValueId id = node_->outputs[place];
    if (loop_.roles[place] == LoopRole::kList) {
      Stream list = steps_;
      list.frame = value;
      list.has_wild_strays = std::ranges::any_of(node_->inputs, [&](ValueId operand) {
        return signal_->is_stream(operand) && signal_->stream(operand).has_wild_strays;
      });
      signal_->set(id, list);
    } else if (is_state(place)) {
      frame_->assign(states_.at(place), value);
      const Int flush_granules = reads_last_state() ? steps_.flush_granules() : 0;
      signal_->set(id,
                   Timeless{.value = value, .summary = node_, .flush_granules = flush_granules});
    } else {
      signal_->set(id, Unstreamable(text("{} cannot stream: the number of its steps is the length "
                                         "of the whole signal",
                                         name_of(*node_))));
    }
  }

  Translation* signal_;
  FrameGraph* frame_;
  const Node* node_;
  TimeLoop loop_;
  /// The numbers of a frame's steps, with the timing of all that the loop reads and writes.
  Stream steps_;
  /// The variable of each carried value that is a state, by its place.
  std::map<Int, Expr> states_;
};

}  // namespace

void stream_recurrence(Translation& signal, const Node& node) { Recurrence(signal, node).run(); }

}  // namespace tfc::streams
