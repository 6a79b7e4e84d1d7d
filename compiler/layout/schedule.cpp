#include <algorithm>
#include <ranges>

#include "compiler/layout/assignment.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

class Scheduler {
 public:
  explicit Scheduler(const Graph& graph) : graph_(&graph), slots_of_(graph.mark().values) {
    for (Int port = 0; const auto& [place, input] : std::views::enumerate(graph.inputs())) {
      const Type& type = graph.value(input.value).type;
      slots_of_[input.value] = {schedule_.add_slot(type, plain_layout(type.shape))};
      schedule_.storages.back() = input.is_state() ? Storage{.space = Space::State, .port = place}
                                                   : Storage{.space = Space::Input, .port = port++};
      if (input.is_state()) variables_[input.name] = slots_of_[input.value][0];
    }
  }

  void add(const BoundStep& bound, const Candidate& pick) {
    const Step& step = pick.step;
    ScheduledStep scheduled{.step = step,
                            .choice = pick.choice,
                            .guard = guard_slot(bound.origin.guard),
                            .sources = bound.origin.sources,
                            .body = bound.body};
    const std::string reader = bound.origin.sources.empty()
                                   ? step.name()
                                   : text("{} '{}'", step.name(), bound.origin.sources[0]);
    for (const auto& [tensor, value] : std::views::zip(step.tensors, bound.values)) {
      scheduled.constants.push_back(graph_->value(value).constant);
      scheduled.slots.push_back(tensor.role == Role::kInput ? slot_in(value, tensor.layout, reader)
                                                            : kNone);
    }
    for (const Int output : step.with_role(Role::kOutput)) {
      const Tensor& tensor = step.tensors[output];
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
        {.op = step.ops[0].op, .operand = scheduled.slots[0], .result = scheduled.slots[1]});
  }

  Schedule finish() {
    std::vector<std::pair<Int, const NamedValue*>> assigned;
    for (Int port = 0; const NamedValue& output : graph_->outputs()) {
      const Value& value = graph_->value(output.value);
      const Layout plain = plain_layout(value.type.shape);
      Int slot =
          value.constant ? kNone : slot_in(output.value, plain, text("output '{}'", output.name));
      // An input, a constant or another output cannot move into the caller's memory, and a
      // variable must not be overwritten before another has taken its value.
      const bool needs_copy = output.is_state()
                                  ? slot != kNone && storage_of(slot).space == Space::State
                                  : slot == kNone || storage_of(slot).space != Space::Arena;
      if (needs_copy) {
        slot = add_copy(output.value, slot, plain);
        schedule_.steps.back().sources = {output.name};
      }
      if (output.is_state()) assigned.emplace_back(slot, &output);
      if (!output.is_state()) storage_of(slot) = {.space = Space::Output, .port = port++};
    }
    // Last, so that a run which fails leaves the state as it was.
    for (const auto& [slot, output] : assigned) {
      schedule_.add_copy(slot, graph_->value(output->value).constant, variables_.at(output->name))
          .sources = {output->name};
    }
    return std::move(schedule_);
  }

 private:
  Storage& storage_of(Int slot) { return schedule_.storages[schedule_.slots[slot].storage]; }
  Int guard_slot(ValueId guard) const { return guard == kNone ? kNone : slots_of_[guard][0]; }

  Int add_copy(ValueId id, Int from, const Layout& layout) {
    const Value& value = graph_->value(id);
    ScheduledStep& copy =
        schedule_.add_copy(from, value.constant, schedule_.add_slot(value.type, layout));
    if (value.producer != kNone) copy.guard = guard_slot(graph_->node(value.producer).origin.guard);
    return copy.slots[1];
  }

  /// The slot of `value` in `layout`, after a reorder if there is none yet.
  Int slot_in(ValueId value, const Layout& layout, const std::string& reader) {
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
  std::map<std::string, Int> variables_;
};

}  // namespace

Int Schedule::add_slot(const Type& type, const Layout& layout) {
  slots.push_back({.type = type, .layout = layout, .storage = std::ssize(storages)});
  storages.push_back({.bytes = span_of(type.shape, layout) * size_of(type.dtype)});
  return std::ssize(slots) - 1;
}

ScheduledStep& Schedule::add_copy(Int from, const ConstantData& constant, Int to) {
  const Type& type = slots[to].type;
  Step step = single_op_step(Copy{}, {{type}});
  if (from == kNone && is_uniform(type, *constant)) {
    // Only its first element is stored.
    const Slice broadcast{
        .start = Ints(type.rank()), .step = Ints(type.rank()), .shape = type.shape};
    step = single_op_step(broadcast, {{{type.dtype, Shape(type.rank(), 1)}}});
  }
  if (from == kNone) step.tensors[0].role = Role::kConstant;
  if (from != kNone) step.tensors[0].layout = slots[from].layout;
  step.tensors[1].layout = slots[to].layout;
  const Choice choice{.kernel = &portable_kernel(),
                      .offer = offer_of(portable_kernel(), step, {}).value()};
  return steps.emplace_back(ScheduledStep{
      .step = step, .choice = choice, .slots = {from, to}, .constants = {constant, nullptr}});
}

bool Schedule::touches(const ScheduledStep& step, Int storage) const {
  const auto lies_there = [&](Int slot) { return slot != kNone && slots[slot].storage == storage; };
  return lies_there(step.guard) || std::ranges::any_of(step.slots, lies_there);
}

bool Schedule::may_overwrite(const ScheduledStep& step, Int storage) const {
  const auto lies_there = [&](Int slot) { return slot != kNone && slots[slot].storage == storage; };
  if (std::ranges::count_if(step.slots, lies_there) != 1 || lies_there(step.guard)) return false;
  return std::ranges::any_of(step.choice.offer.in_place, [&](Int input) {
    const Slot& slot = slots[step.slots[input]];
    const Slot& result = slots[step.slots[step.step.result()]];
    return slot.storage == storage && slot.type == result.type && slot.layout == result.layout &&
           slot.offset == result.offset;
  });
}

Schedule make_schedule(const Graph& graph, const std::vector<BoundStep>& steps,
                       const std::vector<Candidate>& picks) {
  Scheduler scheduler(graph);
  for (const auto& [step, pick] : std::views::zip(steps, picks)) scheduler.add(step, pick);
  return scheduler.finish();
}

}  // namespace tfc
