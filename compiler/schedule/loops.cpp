// A loop's results are also where its body finds the carried values. They start as copies of the
// operands, and the body writes the next values over them.
#include "compiler/schedule/loops.hpp"

#include <algorithm>
#include <ranges>

namespace tfc {
namespace {

class Expansion {
 public:
  Expansion(Schedule& outer, ScheduledStep loop, Schedule body)
      : outer_(&outer), loop_(std::move(loop)), body_(std::move(body)) {}

  void run() {
    const Operation& operation = loop_.step.ops[0];
    const Int carried = std::ssize(operation.outputs);
    ValueIds values;
    for (const auto& [port, input] : std::views::enumerate(operation.inputs)) {
      const SymbolicTensor& tensor = loop_.step.tensors[input];
      const Int given = loop_.slots[input];
      ports_.push_back(port < carried   ? loop_.slots[operation.outputs[port]]
                       : given != kNone ? given
                                        : outer_->add_slot(tensor.type, tensor.layout));
      values.push_back(loop_.values[input]);
      if (ports_.back() != given)
        guard(add_copy(values.back(), given, loop_.constants[input], ports_.back()));
    }
    const Int beginning = std::ssize(outer_->steps);
    add_mark(LoopMark::kBegin, values);
    const Ints next = place_next_values(carried);
    Boundary inside = add_body(next);
    for (Int port = 0; port < carried; ++port) {
      values[port] = loop_.values[operation.outputs[port]];
      if (next[port] == ports_[port]) continue;
      add_copy(loop_.body->outputs()[port].value, inside.outputs[port], nullptr,
               inside.inputs[port]);
      inside.outputs[port] = inside.inputs[port];
    }
    add_mark(LoopMark::kEnd, values);
    outer_->steps[beginning].body = loop_.body;
    outer_->steps[beginning].body_boundary = std::move(inside);
  }

 private:
  void guard(ScheduledStep& step) const {
    step.guard = loop_.guard;
    step.guard_value = loop_.guard_value;
  }

  ScheduledStep& add_copy(ValueId value, Int from, const ConstantData& constant, Int to) {
    ScheduledStep& copy = outer_->add_copy(value, from, constant, to);
    copy.sources = loop_.sources;
    return copy;
  }

  void add_mark(LoopMark mark, const ValueIds& values) {
    outer_->steps.push_back(
        {.slots = ports_, .values = values, .sources = loop_.sources, .mark = mark});
    guard(outer_->steps.back());
  }

  /// The slot of each next value: the current one's, if the body is done with that by then.
  Ints place_next_values(Int carried) {
    Ints next;
    for (Int port = 0; port < carried; ++port) {
      const Int before = body_.slots[body_.boundary.inputs[port]].storage;
      const Int after = body_.slots[body_.boundary.outputs[port]].storage;
      const auto writer = std::ranges::find_if(
          body_.steps, [&](const ScheduledStep& step) { return body_.touches(step, after); });
      const bool is_free = std::all_of(writer, body_.steps.end(), [&](const ScheduledStep& step) {
        return !body_.touches(step, before) ||
               (&step == &*writer && body_.may_overwrite(step, before));
      });
      const Slot current = outer_->slots[ports_[port]];
      next.push_back(is_free ? ports_[port] : outer_->add_slot(current.type, current.layout));
    }
    return next;
  }

  /// Returns the body's boundary, in the outer schedule's slots.
  Boundary add_body(const Ints& next) {
    const Int first_storage = std::ssize(outer_->storages);
    const Int first_slot = std::ssize(outer_->slots);
    for (const Storage& storage : body_.storages)
      outer_->storages.push_back({.bytes = storage.bytes});
    for (Slot slot : body_.slots) {
      const Storage& storage = body_.storages[slot.storage];
      slot.storage += first_storage;
      if (storage.space != Space::Arena) {
        const Slot& port =
            outer_->slots[(storage.space == Space::Input ? ports_ : next)[storage.port]];
        slot.storage = port.storage;
        slot.offset += port.offset;
      }
      outer_->slots.push_back(std::move(slot));
    }
    const auto move = [&](Int& slot) { slot += slot != kNone ? first_slot : 0; };
    const auto move_boundary = [&](Boundary& boundary) {
      std::ranges::for_each(boundary.inputs, move);
      std::ranges::for_each(boundary.outputs, move);
    };
    for (View& view : body_.views) {
      std::ranges::for_each(view.operands, move);
      move(view.result);
      outer_->views.push_back(std::move(view));
    }
    for (ScheduledStep& step : body_.steps) {
      std::ranges::for_each(step.slots, move);
      move(step.guard);
      move_boundary(step.body_boundary);
      outer_->steps.push_back(std::move(step));
    }
    move_boundary(body_.boundary);
    return body_.boundary;
  }

  Schedule* outer_;
  ScheduledStep loop_;
  Schedule body_;
  /// The outer slot of each of the body's inputs.
  Ints ports_;
};

}  // namespace

void expand_loops(Schedule& schedule, const std::function<Schedule(const Graph&)>& schedule_of) {
  for (ScheduledStep& step : std::exchange(schedule.steps, {})) {
    if (step.body) {
      Expansion(schedule, step, schedule_of(*step.body)).run();
    } else {
      schedule.steps.push_back(std::move(step));
    }
  }
}

}  // namespace tfc
