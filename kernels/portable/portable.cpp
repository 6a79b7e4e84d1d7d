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

std::optional<Offer> offer(const Step& step, const Target& target) {
  Offer offer;
  for (const Operation& operation : step.ops) {
    offer.cost += step_cost(cycles_of(operation, step, target), target);
  }
  if (Stages(step).stages.empty() && step.has_one_output()) {
    // One step per chain, though its ops run one by one.
    offer.cost -= static_cast<double>(step.ops.size() - 1);
    offer.in_place = step.with_role(Role::kInput);
  }
  if (const auto& [op, inputs, outputs] = step.ops[0];
      step.ops.size() == 1 && (op.is<Scatter>() || op.is<Copy>())) {
    const bool is_read_once = std::ranges::count(inputs, inputs[0]) == 1;
    if (is_read_once && step.tensors[inputs[0]].role == Role::kInput) offer.in_place = {inputs[0]};
  }
  return offer;
}

struct Part {
  Routine routine;
  Ints tensors;
};

Routine prepare_all(const Step& step, const Target& target) {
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
    const Int threads = threads_for(cycles_of(operation, step, target), target);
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
      routine.run({.tensors = {addresses, tensors.size()}, .scratch = call.scratch + own_offset});
    }
  };
  return whole;
}

}  // namespace

Routine prepare(const Repeat& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("a loop is not a kernel's work");
}

const Kernel kKernel{.name = "portable", .offer = offer, .prepare = prepare_all};

}  // namespace tfc::portable
