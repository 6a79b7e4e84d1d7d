#include "compiler/fusion/symbolic_step.hpp"

#include <ranges>

namespace tfc {

Ints SymbolicStep::with_role(Role role) const {
  Ints indices = iota(std::ssize(tensors));
  std::erase_if(indices, [&](Int index) { return tensors[index].role != role; });
  return indices;
}

Dims SymbolicStep::varying_sizes() const {
  Dims sizes;
  for (const Operation& operation : ops) sizes.append_range(operation.op.sizes());
  for (const SymbolicTensor& tensor : tensors) {
    sizes.append_range(tensor.shape());
    sizes.append_range(tensor.layout.strides);
  }
  return varying_among(std::move(sizes));
}

Step SymbolicStep::with_values(const std::function<Int(Dim)>& value_of) const {
  const auto values_of = [&](const Dims& sizes) {
    return Ints(std::from_range, sizes | std::views::transform(std::cref(value_of)));
  };
  Step step{.ops = ops, .allows_winograd = allows_winograd};
  for (Operation& operation : step.ops) operation.op = operation.op.with_sizes(std::cref(value_of));
  for (const auto& [type, layout, role] : tensors) {
    step.tensors.push_back(
        {.type = Type{type.dtype, values_of(type.shape)},
         .layout = Layout{.strides = values_of(layout.strides), .blocks = layout.blocks},
         .role = role});
  }
  return step;
}

}  // namespace tfc
