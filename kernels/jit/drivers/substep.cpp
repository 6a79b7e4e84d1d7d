#include "kernels/jit/drivers/substep.hpp"

#include <algorithm>

#include "kernels/contract/cost.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {

Substep::Substep(const Kernel& runner, Vector<Tensor> tensors, std::span<const Operation> ops)
    : kernel(&runner), step{.ops = {ops.begin(), ops.end()}, .tensors = std::move(tensors)} {
  for (Tensor& tensor : step.tensors) tensor.role = Role::kInternal;
  for (const Operation& operation : ops) {
    // No piece of a constant can be packed ahead of time.
    for (const Int input : operation.inputs) step.tensors[input].role = Role::kInput;
  }
  for (const Operation& operation : ops) step.tensors[operation.outputs[0]].role = Role::kInternal;
  step.tensors[step.result()].role = Role::kOutput;
}

std::optional<Terms> Substep::terms(const Isa& isa) const {
  return offer_of(*kernel, step, {.isa = isa});
}

double Substep::cycles(const Target& target) const {
  Target alone = target;
  alone.threads = 1;
  return offer_of(*kernel, step, alone).value().cost - activation_cycles(step, alone);
}

Offer Substep::packed_offer(Target target) const {
  target.threads = 1;
  Offer offer = std::ranges::min(kernel->offers(step, target), {}, &Offer::cost);
  offer.cost -= activation_cycles(step, target);
  return offer;
}

Routine Substep::prepare_packed(const Config& config, Target target) const {
  target.threads = 1;
  return prepare_step(*kernel, step, {{}, config}, target, *MemoryScope::current());
}

Routine Substep::prepare(Target target, Int threads) const {
  target.threads = threads;
  return prepare_step(*kernel, step, offer_of(*kernel, step, target).value(), target,
                      *MemoryScope::current());
}

bool reads_only_memory(const Step& step, std::span<const Operation> ops, Int handed_over) {
  Ints known = {handed_over};
  for (const Operation& operation : ops) {
    for (const Int input : operation.inputs) {
      if (step.tensors[input].role == Role::kInternal && !std::ranges::contains(known, input))
        return false;
    }
    known.append_range(operation.outputs);
  }
  return true;
}

Int add_tensor(Vector<Tensor>& tensors, const Type& type) {
  tensors.push_back({.type = type, .layout = plain_layout(type.shape), .role = Role::kInternal});
  return std::ssize(tensors) - 1;
}

void cut(Tensor& tensor, Int dim, Int extent) {
  Int& own = tensor.type.shape[dim];
  own = std::min(own, extent);
  if (own == 1) tensor.layout.strides[dim] = 0;
}

Int address_bytes(Int count) { return round_up(count * Int{sizeof(void*)}, kAlignment); }

}  // namespace tfc::jit
