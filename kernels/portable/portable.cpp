// Runs a step's ops one after another, with its internal tensors in scratch memory.

#include "kernels/portable/portable.hpp"

#include <algorithm>

#include "kernels/cost.hpp"
#include "support/buffer.hpp"
#include "support/failure.hpp"

namespace tfc::portable {
namespace {

/// Whether the tensor's innermost dimension in memory is not that of `other`.
bool crosses(const Tensor& tensor, const Tensor& other) {
  if (tensor.type.rank() != other.type.rank()) return !tensor.is_plain();
  for (Int dim = 0; dim < tensor.type.rank(); ++dim) {
    if (other.shape()[dim] > 1 && other.layout.offset(dim, 1) == 1) {
      return tensor.layout.offset(dim, 1) > 1;
    }
  }
  return false;
}

double cycles_of(const Operation& operation, const Step& step, const Target& target) {
  constexpr double kCyclesPerFlop = 1.5;
  constexpr double kCyclesPerStridedElement = 2;
  if (operation.outputs.empty()) return 0;
  const Tensor& result = step.output(operation);
  double cycles = 2 * activation_cycles(result.type.bytes(), target);
  const auto elements = static_cast<double>(result.type.count());
  const bool strided = std::ranges::any_of(
      operation.inputs, [&](Int input) { return crosses(step.tensors[input], result); });
  if (strided) cycles += kCyclesPerStridedElement * elements;
  if (result.layout.is_blocked()) cycles += elements / 2;
  if (operation.op.only_moves_data()) return cycles;
  return cycles + kCyclesPerFlop * flops_of(operation.op, step.types(operation.inputs),
                                            step.types(operation.outputs));
}

/// The ops run one by one, so only the last can meet an input that the result has overwritten.
Ints overwritable_inputs(const Step& step) {
  if (!step.has_one_output()) return {};
  const auto& [op, operands, results] = step.ops.back();
  Ints inputs = step.with_role(Role::kInput);
  const bool reads_before_it_writes =
      op.is<Elementwise>() || op.is<Copy>() || op.is<Softmax>() || op.is<Normalize>();
  if (reads_before_it_writes) return inputs;
  const auto still_needed = std::span(operands).subspan(op.is<Scatter>() ? 1 : 0);
  std::erase_if(inputs, [&](Int input) { return std::ranges::contains(still_needed, input); });
  return inputs;
}

std::optional<Terms> terms(const Step& step, const Ints& settings, const Isa& /*isa*/,
                           Int /*threads*/) {
  if (!settings.empty()) return std::nullopt;
  return Terms{.in_place = overwritable_inputs(step)};
}

std::vector<Offer> offers(const Step& step, const Target& target) {
  Offer offer;
  offer.in_place = overwritable_inputs(step);
  for (const Operation& operation : step.ops) {
    const Work work{cycles_of(operation, step, target)};
    offer.cost += work.cost(target);
    offer.config.most_threads = std::max(offer.config.most_threads, work.most_threads());
  }
  // One step per chain, though its ops run one by one.
  if (Stages(step).stages.empty() && step.has_one_output())
    offer.cost -= static_cast<double>(step.ops.size() - 1);
  return {offer};
}

struct Part {
  Routine routine;
  Ints tensors;
};

Routine prepare_all(const Step& step, const Ints& /*settings*/, const Target& target) {
  Routine whole;
  Ints internal_offsets(step.tensors.size(), -1);
  Int internal_bytes = 0;
  for (const Int index : step.with_role(Role::kInternal)) {
    internal_offsets[index] = internal_bytes;
    internal_bytes += round_up(step.tensors[index].type.bytes(), kAlignment);
  }

  std::vector<Part> parts;
  Int most_tensors = 0;
  for (const Operation& operation : step.ops) {
    if (!operation.outputs.empty() && step.output(operation).type.count() == 0) continue;
    Part part{.tensors = operation.inputs};
    part.tensors.append_range(operation.outputs);
    std::vector<Tensor> tensors;
    for (const Int index : part.tensors) tensors.push_back(step.tensors[index]);
    const Int threads =
        std::min(target.threads, Work{cycles_of(operation, step, target)}.most_threads());
    part.routine =
        visit_op(operation.op, [&](const auto& op) { return prepare(op, tensors, threads); });
    whole.threads = std::max(whole.threads, part.routine.threads);
    whole.scratch_bytes = std::max(whole.scratch_bytes, part.routine.scratch_bytes);
    most_tensors = std::max(most_tensors, std::ssize(tensors));
    parts.push_back(std::move(part));
  }

  // The scratch holds the internal tensors, the addresses for one op, and that op's own scratch.
  const Int own_offset = internal_bytes + round_up(most_tensors * Int{sizeof(void*)}, kAlignment);
  whole.scratch_bytes += own_offset;
  whole.run = [=, parts = std::move(parts)](const Call& call) {
    auto* addresses = reinterpret_cast<std::byte**>(call.scratch + internal_bytes);
    for (const auto& [routine, tensors] : parts) {
      std::ranges::transform(tensors, addresses, [&](Int index) {
        const Int offset = internal_offsets[index];
        return offset < 0 ? call.tensors[index] : call.scratch + offset;
      });
      routine.run(call.with({addresses, tensors.size()}, call.scratch + own_offset));
      if (call.fault->has_occurred()) return;
    }
  };
  return whole;
}

}  // namespace

Routine prepare(const Repeat& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("a loop is not a kernel's work");
}

}  // namespace tfc::portable

const tfc::Kernel& tfc::portable_kernel() {
  static constexpr Kernel kKernel{.name = "portable",
                                  .offers = portable::offers,
                                  .terms = portable::terms,
                                  .prepare = portable::prepare_all};
  return kKernel;
}
