#include "compiler/schedule/schedule.hpp"

#include <algorithm>

#include "compiler/fusion/ranged_choices.hpp"

namespace tfc {

Int most_bytes(const Type& type, const Layout& layout) {
  return std::max<Int>(Size(span_of(type.shape, layout)).most(), 0) * size_of(type.dtype);
}

Int Schedule::add_slot(const Type& type, const Layout& layout) {
  slots.push_back({.type = type, .layout = layout, .storage = std::ssize(storages)});
  storages.push_back({.bytes = most_bytes(type, layout)});
  return std::ssize(slots) - 1;
}

ScheduledStep& Schedule::add_copy(ValueId value, Int from, const ConstantData& constant, Int to) {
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
