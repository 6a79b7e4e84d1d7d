#include "compiler/schedule/state.hpp"

#include <ranges>

namespace tfc {

void commit_state(const Graph& graph, Schedule& schedule) {
  std::map<std::string, Int> variables;
  for (const auto& [input, slot] : std::views::zip(graph.inputs(), schedule.boundary.inputs)) {
    if (input.is_state()) variables[input.name] = slot;
  }
  const auto move = [&](const NamedValue& output, Int& slot, Int to) {
    schedule.add_copy(output.value, slot, graph.value(output.value).constant, to).sources = {
        output.name};
    slot = to;
  };
  const auto outputs = std::views::zip(graph.outputs(), schedule.boundary.outputs);

  // A new value that is a variable, or any view or slice of one, is set aside before any changes.
  for (const auto& [output, slot] : outputs) {
    if (!output.is_state() || slot == kNone) continue;
    if (schedule.storages[schedule.slots[slot].storage].space != Space::State) continue;
    const Type& type = graph.value(output.value).type;
    move(output, slot, schedule.add_slot(type, plain_layout(type.shape)));
  }
  for (const auto& [output, slot] : outputs) {
    if (output.is_state()) move(output, slot, variables.at(output.name));
  }
}

}  // namespace tfc
