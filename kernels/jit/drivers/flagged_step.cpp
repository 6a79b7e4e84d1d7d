#include "kernels/jit/drivers/flagged_step.hpp"

#include <algorithm>

#include "kernels/jit/drivers/substep.hpp"
#include "kernels/portable/functions.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

bool lacks_its_flag(const Operation& operation) {
  return operation.op.is(Function::CheckFinite) && operation.inputs.size() == 1;
}

}  // namespace

FlaggedStep::FlaggedStep(const Step& original) : original_(&original) {
  if (std::ranges::none_of(original.ops, lacks_its_flag)) return;
  Step& step = flagged_.emplace(original);
  for (Operation& operation : step.ops) {
    if (!lacks_its_flag(operation)) continue;
    const Shape shape(step.output(operation).type.rank(), 1);
    operation.inputs.push_back(std::ssize(step.tensors));
    step.tensors.push_back({.type = Type{DType::F32, shape}, .layout = plain_layout(shape)});
  }
}

Terms FlaggedStep::without_flags(Terms terms) const {
  std::erase_if(terms.in_place, [&](Int input) { return input >= std::ssize(original_->tensors); });
  return terms;
}

Routine FlaggedStep::reporting(Routine routine) const {
  if (!flagged_ || !routine.run) return routine;
  const Int count = std::ssize(flagged_->tensors);
  const Int offset = round_up(routine.scratch_bytes, kAlignment);
  routine.scratch_bytes = offset + address_bytes(count);
  routine.run = [count, offset, run = std::move(routine.run)](const Call& call) {
    // All flags share this word. Threads only ever set it, and have finished before it is read.
    std::uint32_t flag = 0;
    const std::span addresses = addresses_at(call.scratch + offset, count);
    std::ranges::fill(std::ranges::copy(call.tensors, addresses.begin()).out, addresses.end(),
                      reinterpret_cast<std::byte*>(&flag));
    run(call.with(addresses, call.scratch));
    if (flag != 0) call.fault->report(portable::kNotFinite);
  };
  return routine;
}

}  // namespace tfc::jit
