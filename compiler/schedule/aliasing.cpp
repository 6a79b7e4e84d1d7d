// Makes views of concats and slices: a part's slot, with all views of it, moves into the whole's
// memory.

#include "compiler/schedule/aliasing.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/fusion/ranged_choices.hpp"
#include "compiler/layout/assignment.hpp"
#include "compiler/layout/forms.hpp"
#include "kernels/contract/cost.hpp"

namespace tfc {
namespace {

/// Whether the part lies within the whole at all sizes, even at those which a check refuses.
bool always_lies_within(const Slice& part, const Dims& whole) {
  return std::ranges::all_of(iota(std::ssize(whole)), [&](Int dim) {
    if (!Dims{part.start[dim], part.step[dim], part.shape[dim], whole[dim]}.varies()) return true;
    const Dim last = part.start[dim] + (part.shape[dim] - 1) * part.step[dim];
    return is_at_most(last + 1, whole[dim]);
  });
}

class Aliaser {
 public:
  Aliaser(Schedule& schedule, const CompileOptions& options)
      : schedule_(&schedule),
        options_(&options),
        views_of_(schedule.slots.size()),
        users_of_(schedule.slots.size()),
        has_moved_(schedule.slots.size()) {
    for (const View& view : schedule.views) {
      for (const Int slot : {view.operands[0], view.result}) views_of_[slot].push_back(&view);
    }
    for (ScheduledStep& step : schedule.steps) {
      for (const Int slot : step.slots) {
        if (slot != kNone) users_of_[slot].push_back(&step);
      }
    }
  }

  /// Whether the concat has nothing left to copy.
  bool alias_concat(const ScheduledStep& concat) {
    const Operation operation = concat.step.ops[0];
    const Int axis = operation.op.as<Concat>()->axis;
    const Int whole = concat.slots[operation.outputs[0]];
    Slice part{.start = Dims(slot(whole).type.rank()), .step = Dims(slot(whole).type.rank(), 1)};
    View view{.op = operation.op, .result = whole};
    for (const Int input : operation.inputs) {
      part.shape = concat.step.tensors[input].shape();
      const bool moves =
          concat.slots[input] != kNone && move_into(concat.slots[input], whole, part);
      view.operands.push_back(moves ? concat.slots[input] : kNone);
      view.shapes.push_back(part.shape);
      part.start[axis] += part.shape[axis];
    }
    made_.push_back(view);
    return !std::ranges::contains(view.operands, kNone);
  }

  bool alias_slice(const ScheduledStep& step) {
    const Slice part = *step.step.ops[0].op.as<Slice>();
    if (step.slots[0] == kNone || !move_into(step.slots[1], step.slots[0], part)) return false;
    made_.push_back({.op = part, .operands = {step.slots[0]}, .result = step.slots[1]});
    return true;
  }

  const std::vector<View>& views_made() const { return made_; }

 private:
  Slot& slot(Int index) { return schedule_->slots[index]; }

  /// The layouts of `first` and of all slots that views tie to it, if each has one.
  std::optional<std::map<Int, SymbolicLayout>> family_layouts(Int first,
                                                              const SymbolicLayout& layout) {
    std::map<Int, SymbolicLayout> layouts = {{first, layout}};
    for (Ints pending = {first}; !pending.empty();) {
      const Int known = pending.back();
      pending.pop_back();
      for (const View* view : views_of_[known]) {
        const Int operand = view->operands[0];
        const bool goes_down = operand == known;
        const Int other = goes_down ? view->result : operand;
        if (layouts.contains(other)) continue;
        const auto derived = (goes_down ? viewed_layout : unviewed_layout)(
            view->op, slot(operand).type.shape, layouts[known]);
        if (!derived) return std::nullopt;
        layouts[other] = *derived;
        pending.push_back(other);
      }
    }
    return layouts;
  }

  /// The step's best choice in its new layouts. A tuned choice stays if its kernel can.
  Choice chosen_again(const SymbolicStep& step, const Choice& before) const {
    const std::optional<Offer> offer =
        options_->tunes ? best_offer(*before.kernel, step) : std::nullopt;
    return offer ? Choice{.kernel = before.kernel, .offer = *offer}
                 : allowed_choices(step, *options_).front();
  }

  std::optional<Offer> best_offer(const Kernel& kernel, const SymbolicStep& step) const {
    const Vector<Choice> choices = choices_at_all_sizes(step, options_->target, {&kernel});
    const auto found = std::ranges::find(choices, &kernel, &Choice::kernel);
    return found != choices.end() ? std::optional(found->offer) : std::nullopt;
  }

  bool move_into(Int part, Int whole, const Slice& where) {
    if (schedule_->storages[slot(part).storage].space != Space::Arena || has_moved_[part] ||
        !always_lies_within(where, slot(whole).type.shape))
      return false;
    const std::optional region = sliced_layout(slot(whole).layout, slot(whole).type.shape,
                                               where.start, where.step, where.shape);
    const auto layouts = region ? family_layouts(part, region->layout) : std::nullopt;
    if (!region || !layouts) return false;
    const bool is_forced =
        options_->layout == LayoutPolicy::kBlocked && slot(part).layout.is_blocked();
    if (is_forced && !region->layout.is_blocked()) return false;

    std::map<ScheduledStep*, Candidate> changed;
    for (const auto& [member, layout] : *layouts) {
      for (ScheduledStep* user : users_of_[member]) {
        if (user->body && layout != slot(member).layout) return false;
        SymbolicStep& step = changed.try_emplace(user, user->step).first->second.step;
        step.tensors[std::ranges::find(user->slots, member) - user->slots.begin()].layout = layout;
      }
    }
    // Whole cycles, so that the sum does not depend on the order of the addresses.
    auto gain = static_cast<Int>(
        step_cost(3 * activation_cycles(slot(part).type.bytes().typical(), options_->target),
                  options_->target));
    for (auto& [user, candidate] : changed) {
      candidate.choice = chosen_again(candidate.step, user->choice);
      if (user->choice.is_fast() && !candidate.choice.is_fast()) return false;
      if (!user->choice.is_fast()) continue;
      const double before = best_offer(*user->choice.kernel, user->step).value().cost;
      gain -= static_cast<Int>(candidate.choice.offer.cost - before);
    }
    if (gain < 0) return false;

    for (auto& [user, candidate] : changed) {
      user->step = std::move(candidate.step);
      user->choice = std::move(candidate.choice);
    }
    for (const auto& [member, layout] : *layouts) {
      slot(member).layout = layout;
      slot(member).storage = slot(whole).storage;
      slot(member).offset = slot(whole).offset + region->offset * size_of(slot(whole).type.dtype);
      has_moved_[member] = true;
    }
    return true;
  }

  Schedule* schedule_;
  const CompileOptions* options_;
  std::vector<std::vector<const View*>> views_of_;
  std::vector<std::vector<ScheduledStep*>> users_of_;
  std::vector<bool> has_moved_;
  std::vector<View> made_;
};

}  // namespace

void alias_parts(Schedule& schedule, const CompileOptions& options) {
  Aliaser aliaser(schedule, options);
  std::vector<bool> is_done(schedule.steps.size());
  // Concats from the last to the first and slices the other way, so that a whole has its final
  // place.
  for (Int i = std::ssize(schedule.steps) - 1; i >= 0; --i) {
    if (schedule.steps[i].step.ops[0].op.is<Concat>())
      is_done[i] = aliaser.alias_concat(schedule.steps[i]);
  }
  for (Int i = 0; i < std::ssize(schedule.steps); ++i) {
    if (schedule.steps[i].step.ops[0].op.is<Slice>())
      is_done[i] = aliaser.alias_slice(schedule.steps[i]);
  }
  schedule.views.append_range(aliaser.views_made());
  const ScheduledStep* first = schedule.steps.data();
  std::erase_if(schedule.steps, [&](const ScheduledStep& step) { return is_done[&step - first]; });
}

}  // namespace tfc
