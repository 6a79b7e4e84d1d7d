#include "runtime/stored_step.hpp"

#include <algorithm>
#include <map>

#include "support/failure.hpp"

namespace tfc {
namespace {

Footprint footprint_of(const StoredTensor& tensor) {
  return {.type = type_of(tensor), .layout = layout_of(tensor), .offset = tensor.offset};
}

bool share_memory(const StoredTensor& a, const StoredTensor& b) {
  return a.space == b.space && (a.space == Space::Arena || a.port == b.port);
}

/// A concat's part may already lie in its place, and must otherwise stay clear of it.
void check_concat(const Step& step, std::span<const StoredTensor* const> places) {
  const auto& [op, inputs, outputs] = step.ops[0];
  const StoredTensor& whole = *places[outputs[0]];
  const Layout layout = layout_of(whole);
  Ints start(whole.shape.size());
  for (const Int input : inputs) {
    const StoredTensor& part = *places[input];
    const std::optional<Region> region =
        sliced_layout(layout, whole.shape, start, Ints(start.size(), 1), part.shape);
    start[op.as<Concat>()->axis] += part.shape[op.as<Concat>()->axis];
    if (!region || !share_memory(part, whole)) continue;
    const Footprint place{type_of(part), region->layout,
                          whole.offset + region->offset * size_of(whole.dtype)};
    require(place == footprint_of(part) || are_disjoint(place, footprint_of(part)),
            "a concat overwrites its part");
  }
}

}  // namespace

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
  // The plan decides how its sums round, whatever kernel comes to run them.
  step.allows_winograd = stored.kernel.starts_with("jit.winograd") ||
                         std::ranges::any_of(places, [](const StoredTensor* tensor) {
                           return !tensor->layout->transforms.empty();
                         });
}

Ints UnpackedStep::overwritten_inputs() const {
  if (step.ops.size() == 1 && step.ops[0].op.is<Concat>()) {
    check_concat(step, places);
    return {};
  }
  Ints overwritten;
  for (const Int output : step.with_role(Role::kOutput)) {
    const Footprint written = footprint_of(*places[output]);
    for (Int other = 0; other < std::ssize(places); ++other) {
      if (other == output || !share_memory(*places[output], *places[other])) continue;
      const Footprint touched = footprint_of(*places[other]);
      if (are_disjoint(written, touched)) continue;
      require(written == touched && step.has_one_output(), "a step's tensors overlap");
      overwritten.push_back(other);
    }
  }
  return overwritten;
}

}  // namespace tfc
