#include "runtime/load/stored_step.hpp"

#include <algorithm>
#include <map>

#include "kernels/contract/kernel.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

bool share_memory(const StoredTensor& a, const StoredTensor& b) {
  return a.space == b.space && (a.space == Space::Arena || a.port == b.port);
}

/// A lone Gather reads any layout, so it can share the weights that are packed for a product.
bool is_read_as_stored(const StoredStep& step, std::uint32_t index, const StoredTensor& weight) {
  const StoredOperation& first = *step.ops[0];
  return step.ops.size() == 1 && first.op.type == OpKind::Gather && first.inputs[0] == index &&
         step.kernel == portable_kernel().name && weight.layout->transforms.empty();
}

using Places = std::span<const StoredTensor* const>;

Footprint footprint_of(const Step& step, Places places, Int index) {
  const Tensor& tensor = step.tensors[index];
  return {.type = tensor.type, .layout = tensor.layout, .offset = places[index]->offset};
}

/// A concat's part may already lie in its place, and must otherwise stay clear of it.
void check_concat(const Step& step, Places places) {
  const auto& [op, inputs, outputs] = step.ops[0];
  const Footprint whole = footprint_of(step, places, outputs[0]);
  Ints start(whole.type.rank());
  for (const Int input : inputs) {
    const Footprint part = footprint_of(step, places, input);
    const std::optional region = sliced_layout(whole.layout, whole.type.shape, start,
                                               Ints(start.size(), 1), part.type.shape);
    start[op.as<Concat>()->axis] += part.type.shape[op.as<Concat>()->axis];
    if (!region || !share_memory(*places[input], *places[outputs[0]])) continue;
    const Footprint place{part.type, region->layout,
                          whole.offset + region->offset * size_of(whole.type.dtype)};
    require(place == part || are_disjoint(place, part), "a concat overwrites its part");
  }
}

void check_overlaps(const Step& step, Places places) {
  for (const Int output : step.with_role(Role::kOutput)) {
    const Footprint written = footprint_of(step, places, output);
    for (Int other = 0; other < std::ssize(places); ++other) {
      if (other == output || !share_memory(*places[output], *places[other])) continue;
      const Footprint touched = footprint_of(step, places, other);
      require(are_disjoint(written, touched) || (written == touched && step.has_one_output()),
              "a step's tensors overlap");
    }
  }
}

}  // namespace

UnpackedStep::UnpackedStep(const Entry& entry, const StoredStep& stored) : stored_(&stored) {
  std::map<std::uint32_t, Int> known;
  const auto local = [&](std::uint32_t index, Role role) {
    const auto [found, is_new] = known.emplace(index, std::ssize(places));
    if (!is_new) return found->second;
    const StoredTensor& tensor = *entry.tensors[index];
    if (tensor.space == Space::Weights) role = Role::kConstant;
    if (tensor.space == Space::Internal) role = Role::kInternal;
    places.push_back(&tensor);
    const bool is_plain = role == Role::kConstant && !is_read_as_stored(stored, index, tensor);
    step.tensors.push_back({.type = type_of(tensor),
                            .layout = is_plain ? plain_layout(tensor.shape) : layout_of(tensor),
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
  step.allows_winograd = is_winograd_name(stored.kernel) ||
                         std::ranges::any_of(places, [](const StoredTensor* tensor) {
                           return !tensor->layout->transforms.empty();
                         });
}

std::optional<Step> UnpackedStep::example() const {
  if (!is_ranged()) return step;
  if (stored_->probe.empty()) return std::nullopt;
  const Ints tags = step.tags();
  require(stored_->probe.size() == tags.size(), "a step's probe does not fit its sizes");
  return step.resolved(
      [&](Int tag) { return stored_->probe[std::ranges::find(tags, tag) - tags.begin()]; });
}

Ints UnpackedStep::overwritten_inputs() const {
  const bool is_concat = step.ops.size() == 1 && step.ops[0].op.is<Concat>();
  if (const std::optional<Step> sized = example())
    (is_concat ? check_concat : check_overlaps)(*sized, places);
  if (is_concat || !step.has_one_output()) return {};
  const Int result = step.result();
  Ints overwritten = step.with_role(Role::kInput);
  std::erase_if(overwritten, [&](Int input) {
    return !share_memory(*places[input], *places[result]) ||
           std::ranges::contains(step.tensors[result].shape(), 0) ||
           footprint_of(step, places, input) != footprint_of(step, places, result);
  });
  return overwritten;
}

const Kernel* planned_kernel(const StoredStep& stored, const Kernels& kernels) {
  if (stored.kernel == portable_kernel().name) return &portable_kernel();
  const auto found = std::ranges::find(kernels, std::string_view(stored.kernel), &Kernel::name);
  return found != kernels.end() ? *found : nullptr;
}

}  // namespace tfc
