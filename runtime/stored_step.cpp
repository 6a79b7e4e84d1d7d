#include "runtime/stored_step.hpp"

#include <map>

namespace tfc {

UnpackedStep::UnpackedStep(const Entry& entry, const StoredStep& stored) {
  std::map<std::uint32_t, Int> known;
  const auto local = [&](std::uint32_t index, Role role) {
    const auto [found, is_new] = known.emplace(index, std::ssize(places));
    if (!is_new) return found->second;
    const StoredTensor& tensor = *entry.tensors[index];
    if (tensor.space == Space::Weights) role = Role::kConstant;
    if (tensor.space == Space::Internal) role = Role::kInternal;
    places.push_back(&tensor);
    step.tensors.push_back(
        {.type = type_of(tensor),
         .layout = role == Role::kConstant ? plain_layout(tensor.shape) : layout_of(tensor),
         .role = role});
    return found->second;
  };
  for (const auto& operation : stored.ops) {
    Operation& added = step.ops.emplace_back(Op(operation->op));
    for (const std::uint32_t index : operation->inputs)
      added.inputs.push_back(local(index, Role::kInput));
    for (const std::uint32_t index : operation->outputs)
      added.outputs.push_back(local(index, Role::kOutput));
  }
}

}  // namespace tfc
