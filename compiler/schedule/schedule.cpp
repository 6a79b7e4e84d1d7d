#include "compiler/schedule/schedule.hpp"

#include <algorithm>

#include "compiler/fusion/ranged_choices.hpp"

namespace tfc {

Int most_bytes(const SymbolicType& type, const SymbolicLayout& layout) {
  return std::max<Int>(span_of(type.shape, layout).most(), 0) * size_of(type.dtype);
}

Int Schedule::add_slot(const SymbolicType& type, const SymbolicLayout& layout) {
  slots.push_back({.type = type, .layout = layout, .storage = std::ssize(storages)});
  storages.push_back({.bytes = most_bytes(type, layout)});
  return std::ssize(slots) - 1;
}

ScheduledStep& Schedule::add_copy(ValueId value, Int from, const ConstantData& constant, Int to) {
  const SymbolicType& type = slots[to].type;
  SymbolicStep step{.ops = {{.op = Copy{}, .inputs = {0}, .outputs = {1}}},
                    .tensors = {{type, plain_layout(type.shape), Role::kConstant},
                                {type, slots[to].layout, Role::kOutput}}};
  SymbolicTensor& source = step.tensors[0];
  if (from != kNone) {
    source = {type, slots[from].layout, Role::kInput};
  } else if (is_uniform(type.fixed(), *constant)) {
    // Only its first element is stored.
    step.ops[0].op =
        Slice{.start = Dims(type.rank()), .step = Dims(type.rank()), .shape = type.shape};
    source.type.shape = Dims(type.rank(), 1);
    source.layout = plain_layout(source.type.shape);
  }
  const Choice choice = choices_at_all_sizes(step, {}, {}).front();
  return steps.emplace_back(ScheduledStep{.step = step,
                                          .choice = choice,
                                          .slots = {from, to},
                                          .constants = {constant, nullptr},
                                          .values = {value, value}});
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

}  // namespace tfc
