// A plan does not say which dimensions share a name, but a context refuses two values for one.

#include "triton/first_dimension.hpp"

#include <algorithm>
#include <ranges>

#include "triton/served_port.hpp"

namespace tfc::triton {

bool has_one_first_dimension(const Plan& plan, const std::string& entry) {
  const std::vector<PortInfo> inputs = plan.inputs(entry);
  const std::vector<PortInfo> outputs = plan.outputs(entry);
  if (inputs.size() <= 1) return true;
  const auto begins_with_range = [](const PortInfo& port) {
    return !port.shape.empty() && port.least_shape[0] < port.shape[0];
  };
  if (outputs.empty() || !std::ranges::all_of(inputs, begins_with_range)) return false;

  Context context(plan, entry);
  const auto give_least_first_dimension = [&](const PortInfo& port) {
    Extents shape = port.shape;
    shape[0] = port.least_shape[0];
    context.set_input_shape(port.name, shape);
  };
  const auto accepts_the_shapes = [&] {
    try {
      context.output_shape(outputs[0].name);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  // Each input in turn must be tied to the earlier ones; the later ones have no shape yet.
  context.set_input_shape(inputs[0].name, inputs[0].shape);
  for (const PortInfo& port : inputs | std::views::drop(1)) {
    give_least_first_dimension(port);
    if (accepts_the_shapes()) return false;
    context.set_input_shape(port.name, port.shape);
  }
  // The tie must be to their first dimensions, and not to another of theirs.
  std::ranges::for_each(inputs, give_least_first_dimension);
  return accepts_the_shapes();
}

}  // namespace tfc::triton
