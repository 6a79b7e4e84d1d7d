#include "compiler/schedule/state.hpp"

#include <algorithm>
#include <ranges>

namespace tfc {
namespace {

/// The slot of each variable's old value.
std::map<std::string, Int> variables_of(const Graph& graph, const Schedule& schedule) {
  std::map<std::string, Int> variables;
  for (const auto& [input, slot] : std::views::zip(graph.inputs(), schedule.boundary.inputs)) {
    if (input.is_state()) variables[input.name] = slot;
  }
  return variables;
}

/// Whether the slot has all of the variable's bytes in their order, were it in their storage.
bool is_laid_like(const Slot& slot, const Slot& variable) {
  return slot.offset == 0 && slot.type.bytes() == variable.type.bytes() &&
         slot.layout == plain_layout(slot.type.shape);
}

bool replaces_rows(const ScheduledStep& step) {
  if (step.step.ops.size() != 1) return false;
  const Operation& operation = step.step.ops[0];
  const auto* op = operation.op.as<Scatter>();
  return op != nullptr && op->update == Update::Replace && step.slots[operation.inputs[0]] != kNone;
}

const Slot& table_of(const Schedule& schedule, const ScheduledStep& scatter) {
  return schedule.slots[scatter.slots[scatter.step.ops[0].inputs[0]]];
}

const Slot& result_of(const Schedule& schedule, const ScheduledStep& step) {
  return schedule.slots[step.slots[step.step.result()]];
}

/// The storage of the table, if `storage` holds nothing but the result of a scatter which is the
/// last to need that table.
Int replaced_storage(const Schedule& schedule, Int storage, const Slot& variable) {
  if (schedule.storages[storage].space != Space::Arena ||
      schedule.storages[storage].bytes != variable.type.bytes().fixed())
    return kNone;
  const auto writer = std::ranges::find_if(
      schedule.steps, [&](const ScheduledStep& step) { return schedule.touches(step, storage); });
  if (writer == schedule.steps.end() || !replaces_rows(*writer) || writer->guard != kNone)
    return kNone;
  const Slot& result = result_of(schedule, *writer);
  const Int table = table_of(schedule, *writer).storage;
  if (result.storage != storage || !is_laid_like(result, variable) ||
      !schedule.may_overwrite(*writer, table))
    return kNone;
  const bool is_read_later =
      std::any_of(writer + 1, schedule.steps.end(),
                  [&](const ScheduledStep& step) { return schedule.touches(step, table); });
  const bool is_kept = std::ranges::any_of(schedule.boundary.outputs, [&](Int slot) {
    return slot != kNone && schedule.slots[slot].storage == table;
  });
  return is_read_later || is_kept ? kNone : table;
}

}  // namespace

void update_rows_in_place(const Graph& graph, Schedule& schedule) {
  const std::map<std::string, Int> variables = variables_of(graph, schedule);
  for (const auto& [output, last] : std::views::zip(graph.outputs(), schedule.boundary.outputs)) {
    if (!output.is_state() || last == kNone) continue;
    const Slot variable = schedule.slots[variables.at(output.name)];
    if (variable.type.count().is(0) || !is_laid_like(schedule.slots[last], variable)) continue;
    // Back from the new value through each scatter, which must lead to the old value.
    Ints chain = {schedule.slots[last].storage};
    while (chain.back() != kNone && chain.back() != variable.storage)
      chain.push_back(replaced_storage(schedule, chain.back(), variable));
    if (chain.back() == kNone) continue;
    for (Slot& slot : schedule.slots) {
      if (std::ranges::contains(chain, slot.storage)) slot.storage = variable.storage;
    }
  }
}

bool is_row_update(const Schedule& schedule, const ScheduledStep& step) {
  if (!replaces_rows(step)) return false;
  const Int storage = result_of(schedule, step).storage;
  return schedule.storages[storage].space == Space::State &&
         table_of(schedule, step).storage == storage;
}

void commit_state(const Graph& graph, Schedule& schedule) {
  const std::map<std::string, Int> variables = variables_of(graph, schedule);
  const auto needs_copy = [&](const NamedValue& output, Int slot) {
    if (!output.is_state()) return false;
    const Slot& variable = schedule.slots[variables.at(output.name)];
    return slot == kNone || schedule.slots[slot].storage != variable.storage ||
           !is_laid_like(schedule.slots[slot], variable);
  };
  const auto move = [&](const NamedValue& output, Int& slot, Int to) {
    schedule.add_copy(output.value, slot, graph.value(output.value).constant, to).sources = {
        output.name};
    slot = to;
  };
  const auto outputs = std::views::zip(graph.outputs(), schedule.boundary.outputs);

  // A new value that is a variable, or any view or slice of one, is set aside before any changes.
  for (const auto& [output, slot] : outputs) {
    if (!needs_copy(output, slot) || slot == kNone) continue;
    if (schedule.storages[schedule.slots[slot].storage].space != Space::State) continue;
    const SymbolicType& type = graph.value(output.value).type;
    move(output, slot, schedule.add_slot(type, plain_layout(type.shape)));
  }
  for (const auto& [output, slot] : outputs) {
    if (needs_copy(output, slot)) move(output, slot, variables.at(output.name));
  }
}

}  // namespace tfc
