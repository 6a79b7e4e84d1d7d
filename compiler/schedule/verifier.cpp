// Runs a schedule with the graph's value ids in place of data.
//
// Memory is a set of rooms: storages, and in a loop's body the places of the carried values. A room
// has one family of slots as its tenant. Writing a slot of another family evicts all of the
// tenant's values, so no two footprints are ever compared.
//
// A body is run once. That stands for every iteration, since it starts with nothing but its inputs,
// may write none but the carried ones, and must leave the next values in their places.

#include "compiler/schedule/verifier.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/schedule/families.hpp"
#include "compiler/schedule/state.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

bool same_place(const Slot& a, const Slot& b) {
  return a.type == b.type && a.layout == b.layout && a.storage == b.storage && a.offset == b.offset;
}

class Verifier {
 public:
  explicit Verifier(const Schedule& schedule)
      : schedule_(&schedule),
        families_(schedule),
        contents_(schedule.slots.size()),
        evictions_(schedule.slots.size()),
        is_claimed_(schedule.storages.size()) {}

  void run(const Graph& graph) {
    enter(graph, schedule_->boundary);
    open_ports();
    for (Int time = 0; time < std::ssize(schedule_->steps); ++time) {
      const ScheduledStep& step = schedule_->steps[time];
      in_context([&] { return text("step {} ('{}')", time, join(step.sources, "', '")); },
                 [&] { run_step(step); });
    }
    require(levels_.size() == 1, "a loop does not end");
    leave();
  }

 private:
  struct Content {
    /// Null if the slot has never held a value.
    const Graph* graph = nullptr;
    ValueId value = kNone;
    /// The family's evictions when the slot got its value. One more means that the value is gone.
    Int evictions = 0;
    /// Whether another slot's value relies on these bytes.
    bool is_shared = false;
  };

  struct Room {
    Int bytes = 0;
    /// The root of a family.
    Int tenant = kNone;
  };

  /// The entry's graph, or a loop's body.
  struct Level {
    const Graph* graph;
    const Boundary* boundary;
    const ScheduledStep* beginning;
    /// What its steps may write, by storage and offset.
    std::map<std::pair<Int, Int>, Room> rooms;
  };

  const Graph& graph() const { return *levels_.back().graph; }
  const Slot& slot(Int index) const { return schedule_->slots[index]; }
  const Storage& storage_of(Int index) const { return schedule_->storages[slot(index).storage]; }

  bool is_filled(Int index) const {
    return contents_[index].graph == &graph() &&
           contents_[index].evictions == evictions_[families_.root_of(index)];
  }

  void fill(Int index, ValueId value) {
    contents_[index] = {
        .graph = &graph(), .value = value, .evictions = evictions_[families_.root_of(index)]};
  }

  /// The result of a view holds its value if the view's operands hold theirs.
  void read(Int first, ValueId meant) {
    for (std::vector<std::pair<Int, ValueId>> pending = {{first, meant}}; !pending.empty();) {
      const auto [index, value] = pending.back();
      pending.pop_back();
      require(index != kNone && slot(index).type == graph().value(value).type,
              "%{} has no slot of its type", value);
      if (slot(index).type.count().is(0)) continue;
      if (!is_filled(index)) {
        const View* view = families_.view_giving(index);
        const NodeId producer = graph().value(value).producer;
        require(view != nullptr && producer != kNone && graph().node(producer).op == view->op &&
                    graph().node(producer).inputs.size() == view->operands.size(),
                "%{} is not in slot {} yet, or has been overwritten", value, index);
        for (const auto& [operand, input] :
             std::views::zip(view->operands, graph().node(producer).inputs))
          pending.emplace_back(operand, input);
        fill(index, value);
      }
      require(contents_[index].value == value, "slot {} holds %{} in place of %{}", index,
              contents_[index].value, value);
      contents_[index].is_shared |= index != first;
    }
  }

  Room& room_of(Int root) {
    const Slot& whole = slot(root);
    const auto [room, is_new] = levels_.back().rooms.try_emplace({whole.storage, whole.offset});
    if (is_new) {
      require(storage_of(root).space == Space::Arena && whole.offset == 0 &&
                  !is_claimed_[whole.storage],
              "slot {} lies in memory that may not be written here", root);
      is_claimed_[whole.storage] = true;
      room->second.bytes = storage_of(root).bytes;
    }
    require(most_bytes(whole.type, whole.layout) <= room->second.bytes,
            "slot {} is larger than its memory", root);
    return room->second;
  }

  void write(Int index, ValueId value) {
    if (slot(index).type.count().is(0)) return;
    const Int root = families_.root_of(index);
    Room& room = room_of(root);
    const bool evicts = room.tenant != root || (is_filled(index) && contents_[index].is_shared);
    if (evicts && room.tenant != kNone) ++evictions_[room.tenant];
    room.tenant = root;
    fill(index, value);
  }

  void run_step(const ScheduledStep& step) {
    switch (step.mark) {
      case LoopMark::kNone: return run_kernel(step);
      case LoopMark::kBegin: return begin_loop(step);
      case LoopMark::kEnd: return end_loop(step);
    }
  }

  void read_guard(const ScheduledStep& step) {
    if (step.guard_value != kNone) return read(step.guard, step.guard_value);
    require(step.guard == kNone, "it must run without a guard");
  }

  void run_kernel(const ScheduledStep& step) {
    check_tensors(step);
    const Ints inputs = step.step.with_role(Role::kInput);
    const Ints outputs = step.step.with_role(Role::kOutput);
    read_guard(step);
    for (const Int input : inputs) read(step.slots[input], step.values[input]);
    for (const Int output : outputs) {
      if (const View* view = families_.view_giving(step.slots[output])) complete(*view, step);
      write(step.slots[output], step.values[output]);
    }

    // A kernel reads and writes in any order, so all of its tensors must be there together.
    read_guard(step);
    for (const Int output : outputs) read(step.slots[output], step.values[output]);
    for (const Int input : inputs) {
      const bool is_in_place =
          std::ranges::contains(step.choice.offer.in_place, input) &&
          same_place(slot(step.slots[input]), slot(step.slots[step.step.result()]));
      if (!is_in_place) read(step.slots[input], step.values[input]);
    }

    // The runtime can take back a row update, but only one run of it.
    const bool updates_rows = is_row_update(*schedule_, step);
    require(!updates_rows || levels_.size() == 1, "it updates the state within a loop");
    const bool commits = !updates_rows && outputs.size() == 1 && levels_.size() == 1 &&
                         storage_of(step.slots[outputs[0]]).space == Space::State;
    require(commits || !has_committed_, "it runs after the state has begun to change");
    has_committed_ = commits;
  }

  void check_tensors(const ScheduledStep& step) const {
    for (const auto& [tensor, index, constant, value] :
         std::views::zip(step.step.tensors, step.slots, step.constants, step.values)) {
      if (tensor.role == Role::kInternal) continue;
      const bool fits = tensor.role == Role::kConstant
                            ? constant && constant == graph().value(value).constant
                            : index != kNone && tensor.type == slot(index).type &&
                                  tensor.layout == slot(index).layout;
      require(fits, "its kernel does not expect %{} as it is given", value);
    }
  }

  /// The only step that may write the result of a view is a concat that copies its other parts.
  void complete(const View& view, const ScheduledStep& step) {
    const Operation& operation = step.step.ops[0];
    require(view.op.is<Concat>() && step.step.ops.size() == 1 && operation.op == view.op &&
                operation.inputs.size() == view.operands.size(),
            "it writes slot {}, which is a view of others", view.result);
    for (const auto& [part, input] : std::views::zip(view.operands, operation.inputs)) {
      if (part == kNone) continue;
      require(part == step.slots[input], "it overwrites slot {}", part);
      contents_[part].is_shared = true;
    }
  }

  void enter(const Graph& inner, const Boundary& boundary,
             const ScheduledStep* beginning = nullptr) {
    require(boundary.inputs.size() == inner.inputs().size() &&
                boundary.outputs.size() == inner.outputs().size(),
            "an input or an output has no slot");
    levels_.push_back({.graph = &inner, .boundary = &boundary, .beginning = beginning});
    for (const auto& [input, index] : std::views::zip(inner.inputs(), boundary.inputs))
      fill(index, input.value);
  }

  void leave() {
    for (const auto& [output, index] :
         std::views::zip(graph().outputs(), levels_.back().boundary->outputs)) {
      in_context([&] { return text("output '{}'", output.name); },
                 [&] { read(index, output.value); });
    }
    levels_.pop_back();
  }

  /// Lets the current level write over slot `index`.
  void open_room(Int index) {
    const Slot& place = slot(index);
    if (place.type.count().is(0)) return;
    const Room room{.bytes = most_bytes(place.type, place.layout),
                    .tenant = families_.root_of(index)};
    require(place.layout == plain_layout(place.type.shape) &&
                levels_.back().rooms.try_emplace({place.storage, place.offset}, room).second,
            "slot {} does not have its memory to itself", index);
  }

  void check_port(Int index, Space space, Int port) const {
    require(index != kNone && storage_of(index).space == space && storage_of(index).port == port &&
                slot(index).offset == 0 &&
                slot(index).layout == plain_layout(slot(index).type.shape),
            "slot {} is not where the caller expects it", index);
  }

  void open_ports() {
    const Boundary& boundary = schedule_->boundary;
    std::map<std::string, Int> variables;
    for (Int port = 0; const auto& [place, input] : std::views::enumerate(graph().inputs())) {
      check_port(boundary.inputs[place], input.is_state() ? Space::State : Space::Input,
                 input.is_state() ? place : port++);
      if (input.is_state()) variables[input.name] = boundary.inputs[place];
    }
    for (Int port = 0;
         const auto& [output, index] : std::views::zip(graph().outputs(), boundary.outputs)) {
      if (output.is_state()) {
        const Int variable = variables.at(output.name);
        require(index != kNone && same_place(slot(index), slot(variable)),
                "variable '{}' is not assigned", output.name);
        open_room(variable);
      } else {
        check_port(index, Space::Output, port++);
        open_room(index);
      }
    }
  }

  void begin_loop(const ScheduledStep& mark) {
    require(!has_committed_, "it runs after the state has begun to change");
    read_guard(mark);
    for (const auto& [port, value] : std::views::zip(mark.slots, mark.values)) read(port, value);
    const Boundary& inside = mark.body_boundary;
    enter(*mark.body, inside, &mark);
    require(mark.slots.size() == inside.inputs.size(), "its body has other inputs");
    for (const auto& [port, input] : std::views::zip(mark.slots, inside.inputs))
      require(same_place(slot(port), slot(input)), "its body does not look in slot {}", port);
    for (const auto& [input, output] : std::views::zip(inside.inputs, inside.outputs)) {
      require(same_place(slot(input), slot(output)), "the next iteration does not look in slot {}",
              output);
      open_room(input);
    }
  }

  void end_loop(const ScheduledStep& mark) {
    const ScheduledStep* beginning = levels_.back().beginning;
    require(beginning != nullptr && beginning->slots == mark.slots, "it ends another loop");
    leave();
    for (const auto& [port, result] : std::views::zip(mark.slots, mark.values) |
                                          std::views::take(beginning->body->outputs().size())) {
      require(families_.view_giving(port) == nullptr, "it carries slot {}, which is a view", port);
      write(port, result);
    }
    read_guard(mark);
    for (const auto& [port, value] : std::views::zip(mark.slots, mark.values)) read(port, value);
  }

  const Schedule* schedule_;
  Families families_;
  std::vector<Content> contents_;
  /// By the root of a family.
  Ints evictions_;
  /// By storage: whether some level has a room there.
  std::vector<bool> is_claimed_;
  std::vector<Level> levels_;
  bool has_committed_ = false;
};

}  // namespace

void verify(const Graph& graph, const Schedule& schedule) {
  in_context([] { return "a fault in tfc's schedule; please report it, and try -O0"; },
             [&] { Verifier(schedule).run(graph); });
}

}  // namespace tfc
