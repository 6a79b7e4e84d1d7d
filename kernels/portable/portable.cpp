// Runs a step's ops one after another, with its internal tensors in scratch memory.

#include "kernels/portable/portable.hpp"

#include <algorithm>

#include "kernels/contract/cost.hpp"
#include "kernels/portable/chain.hpp"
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

/// What an op that only moves data takes beyond reading and writing its result.
double moving_cycles(const Operation& operation, const Step& step, bool is_strided) {
  constexpr double kCyclesPerTransposedElement = 0.5;
  constexpr double kCyclesPerCell = 1.5;
  const auto count = [](const Tensor& tensor) { return static_cast<double>(tensor.type.count()); };
  const double elements = count(step.output(operation));
  if (operation.op.is<Scatter>()) return kCyclesPerCell * count(step.input(operation, 2));
  if (const auto* gather = operation.op.as<Gather>()) {
    const Tensor& result = step.output(operation);
    const Shape& table = step.input(operation, 0).shape();
    const Int picked = product(std::span(table).subspan(gather->axis + 1));
    const bool has_rows = picked > 1 && result.layout.offset(result.type.rank() - 1, 1) <= 1;
    const double cells = has_rows ? elements / static_cast<double>(picked) : elements;
    return kCyclesPerCell * (count(step.input(operation, 1)) + cells);
  }
  return is_strided ? kCyclesPerTransposedElement * elements : 0;
}

/// What an op that computes takes beyond reading and writing its result.
double computing_cycles(const Operation& operation, const Step& step, bool is_strided) {
  constexpr double kCyclesPerFlop = 1.5;
  constexpr double kCyclesPerStridedElement = 2;
  const Tensor& result = step.output(operation);
  const auto elements = static_cast<double>(result.type.count());
  // The Fourier transform does its butterflies on vectors.
  constexpr double kCyclesPerFourierFlop = 0.15;
  double cycles =
      (operation.op.is<Fourier>() ? kCyclesPerFourierFlop : kCyclesPerFlop) *
      flops_of(operation.op, step.types(operation.inputs), step.types(operation.outputs));
  if (is_strided) cycles += kCyclesPerStridedElement * elements;
  if (result.layout.is_blocked()) cycles += elements / 2;
  // Sort and Suppress look at every value, however few they keep.
  if (operation.op.is<Sort>() || operation.op.is<Suppress>())
    cycles += static_cast<double>(step.input(operation, 0).type.count());
  return cycles;
}

double cycles_of(const Operation& operation, const Step& step, const Target& target) {
  if (operation.outputs.empty()) return 0;
  const Tensor& result = step.output(operation);
  const bool is_strided = std::ranges::any_of(
      operation.inputs, [&](Int input) { return crosses(step.tensors[input], result); });
  const bool moves =
      operation.op.only_moves_data() || operation.op.is<Gather>() || operation.op.is<Scatter>();
  return 2 * activation_cycles(result.type.bytes(), target) +
         (moves ? moving_cycles : computing_cycles)(operation, step, is_strided);
}

/// The step's ops as chains of elementwise ones and single others.
Vector<std::span<const Operation>> groups_of(const Step& step) {
  Vector<std::span<const Operation>> groups;
  for (std::span rest(step.ops); !rest.empty(); rest = rest.subspan(groups.back().size()))
    groups.push_back(rest.first(std::max<Int>(chain_length(step, rest), 1)));
  return groups;
}

Int most_threads_for(std::span<const Operation> group, const Step& step, const Target& target) {
  Work work;
  for (const Operation& operation : group) work.cycles += cycles_of(operation, step, target);
  return work.most_threads();
}

/// Each element passes through the ops in order, so only the last op can meet an input that the
/// result has overwritten.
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

Vector<Offer> offers(const Step& step, const Target& target) {
  Offer offer;
  offer.in_place = overwritable_inputs(step);
  for (const Operation& operation : step.ops)
    offer.cost += step_cost(cycles_of(operation, step, target), target);
  for (const auto group : groups_of(step)) {
    offer.config.most_threads =
        std::max(offer.config.most_threads, most_threads_for(group, step, target));
  }
  // One step per chain, but at no gain that would draw ops away from a fast kernel.
  if (Stages(step).stages.empty() && step.has_one_output())
    offer.cost -= static_cast<double>(step.ops.size() - 1);
  return {offer};
}

struct PreparedGroup {
  Routine routine;
  Ints tensors;
};

PreparedGroup prepare_group(std::span<const Operation> group, const Step& step, Int threads) {
  const Operation& first = group.front();
  if (first.op.is<Elementwise>()) {
    Ints tensors = chain_tensors(step, group);
    Routine routine = prepare_chain(step, group, tensors, threads);
    return {.routine = std::move(routine), .tensors = std::move(tensors)};
  }
  PreparedGroup prepared{.tensors = first.inputs};
  prepared.tensors.append_range(first.outputs);
  Vector<Tensor> tensors;
  for (const Int index : prepared.tensors) tensors.push_back(step.tensors[index]);
  visit_op(first.op, [&]<class Attributes>(const Attributes& op) {
    if constexpr (!std::is_same_v<Attributes, Elementwise>)
      prepared.routine = prepare(op, tensors, threads);
  });
  return prepared;
}

Routine prepare_all(const Step& step, const Ints& /*settings*/, const Target& target) {
  Routine whole;
  Vector<PreparedGroup> all_prepared;
  Ints internal_offsets(step.tensors.size(), -1);
  Int internal_bytes = 0;
  Int most_tensors = 0;
  for (const auto group : groups_of(step)) {
    if (!group[0].outputs.empty() && step.tensors[group[0].outputs.back()].type.count() == 0)
      continue;
    const Int threads = std::min(target.threads, most_threads_for(group, step, target));
    const PreparedGroup& prepared = all_prepared.emplace_back(prepare_group(group, step, threads));
    for (const Int index : prepared.tensors) {
      if (step.tensors[index].role != Role::kInternal || internal_offsets[index] >= 0) continue;
      internal_offsets[index] = internal_bytes;
      internal_bytes += round_up(step.tensors[index].type.bytes(), kAlignment);
    }
    whole.threads = std::max(whole.threads, prepared.routine.threads);
    whole.scratch_bytes = std::max(whole.scratch_bytes, prepared.routine.scratch_bytes);
    most_tensors = std::max(most_tensors, std::ssize(prepared.tensors));
  }

  if (all_prepared.size() == 1 && internal_bytes == 0 &&
      all_prepared[0].tensors == iota(std::ssize(step.tensors)))
    return std::move(all_prepared[0].routine);

  // The scratch holds the internal tensors, the addresses for one op, and that op's own scratch.
  const Int own_offset = internal_bytes + round_up(most_tensors * Int{sizeof(void*)}, kAlignment);
  whole.scratch_bytes += own_offset;
  whole.run = [=, all_prepared = std::move(all_prepared)](const Call& call) {
    auto* addresses = reinterpret_cast<std::byte**>(call.scratch + internal_bytes);
    for (const auto& [routine, tensors] : all_prepared) {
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
