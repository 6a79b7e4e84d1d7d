#include "compiler/schedule/scheduler.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

class Scheduler {
 public:
  explicit Scheduler(const Graph& graph) : graph_(&graph), slots_of_(graph.mark().values) {
    for (Int port = 0; const auto& [place, input] : std::views::enumerate(graph.inputs())) {
      const SymbolicType& type = graph.value(input.value).type;
      slots_of_[input.value] = {schedule_.add_slot(type, plain_layout(type.shape))};
      schedule_.storages.back() = input.is_state() ? Storage{.space = Space::State, .port = place}
                                                   : Storage{.space = Space::Input, .port = port++};
      schedule_.boundary.inputs.push_back(slots_of_[input.value][0]);
    }
  }

  void add(const BoundStep& bound, const Candidate& pick) {
    const SymbolicStep& step = pick.step;
    ScheduledStep scheduled{.step = step,
                            .choice = pick.choice,
                            .guard = guard_slot(bound.origin.guard),
                            .values = bound.values,
                            .guard_value = bound.origin.guard,
                            .sources = bound.origin.sources,
                            .body = bound.body};
    std::string reader = name_of(step.ops);
    if (!bound.origin.sources.empty()) reader += text(" '{}'", bound.origin.sources[0]);
    for (const auto& [tensor, value] : std::views::zip(step.tensors, bound.values)) {
      scheduled.constants.push_back(graph_->value(value).constant);
      scheduled.slots.push_back(tensor.role == Role::kInput ? slot_in(value, tensor.layout, reader)
                                                            : kNone);
    }
    for (const Int output : step.with_role(Role::kOutput)) {
      const SymbolicTensor& tensor = step.tensors[output];
      scheduled.slots[output] = schedule_.add_slot(tensor.type, tensor.layout);
      slots_of_[bound.values[output]] = {scheduled.slots[output]};
    }
    if (!bound.is_view()) {
      schedule_.steps.push_back(std::move(scheduled));
      return;
    }
    schedule_.storages.pop_back();
    schedule_.slots.back().storage = schedule_.slots[scheduled.slots[0]].storage;
    schedule_.views.push_back(
        {.op = step.ops[0].op, .operands = {scheduled.slots[0]}, .result = scheduled.slots[1]});
  }

  Schedule finish() {
    for (Int port = 0; const NamedValue& output : graph_->outputs()) {
      const Value& value = graph_->value(output.value);
      const SymbolicLayout plain = plain_layout(value.type.shape);
      Int slot =
          value.constant ? kNone : slot_in(output.value, plain, text("output '{}'", output.name));
      if (!output.is_state()) {
        // An input, a constant or another output cannot move into the caller's memory.
        if (slot == kNone || storage_of(slot).space != Space::Arena) {
          slot = add_copy(output.value, slot, plain);
          schedule_.steps.back().sources = {output.name};
        }
        storage_of(slot) = {.space = Space::Output, .port = port++};
      }
      schedule_.boundary.outputs.push_back(slot);
    }
    return std::move(schedule_);
  }

 private:
  Storage& storage_of(Int slot) { return schedule_.storages[schedule_.slots[slot].storage]; }

  Int guard_slot(ValueId guard) {
    if (guard == kNone) return kNone;
    // A check stays in a branch that a rewrite finds is never taken, so a guard can be a constant.
    if (slots_of_[guard].empty())
      slots_of_[guard] = {add_copy(guard, kNone, plain_layout(graph_->value(guard).type.shape))};
    return slots_of_[guard][0];
  }

  Int add_copy(ValueId id, Int from, const SymbolicLayout& layout) {
    const Value& value = graph_->value(id);
    const ValueId guard =
        value.producer == kNone ? kNone : graph_->node(value.producer).origin.guard;
    const Int slot_of_guard = guard_slot(guard);
    ScheduledStep& copy =
        schedule_.add_copy(id, from, value.constant, schedule_.add_slot(value.type, layout));
    copy.guard = slot_of_guard;
    copy.guard_value = guard;
    return copy.slots[1];
  }

  /// The slot of `value` in `layout`, after a reorder if there is none yet.
  Int slot_in(ValueId value, const SymbolicLayout& layout, const std::string& reader) {
    Ints& slots = slots_of_[value];
    const auto found =
        std::ranges::find(slots, layout, [&](Int slot) { return schedule_.slots[slot].layout; });
    if (found != slots.end()) return *found;
    const Slot source = schedule_.slots[slots[0]];
    slots.push_back(add_copy(value, slots[0], layout));
    const NodeId producer = graph_->value(value).producer;
    ScheduledStep& reorder = schedule_.steps.back();
    if (producer != kNone) reorder.sources = graph_->node(producer).origin.sources;
    reorder.reorder_reason =
        text("{} gives {}, but {} needs {}",
             producer == kNone ? "the input" : graph_->node(producer).op.name(),
             layout_name(source.type.shape, source.layout), reader,
             layout_name(source.type.shape, layout));
    return slots.back();
  }

  const Graph* graph_;
  Schedule schedule_;
  /// The first is the one that the value's producer writes.
  std::vector<Ints> slots_of_;
};

}  // namespace

Schedule make_schedule(const Graph& graph, const std::vector<BoundStep>& steps,
                       const std::vector<Candidate>& picks) {
  Scheduler scheduler(graph);
  for (const auto& [step, pick] : std::views::zip(steps, picks)) scheduler.add(step, pick);
  return scheduler.finish();
}

}  // namespace tfc
