#include "compiler/fusion/common_rounding.hpp"

#include <algorithm>
#include <functional>

#include "compiler/fusion/ranged_choices.hpp"

namespace tfc {
namespace {

/// Null for any kernel that sums directly.
const Kernel* method_of(const Choice& choice) {
  return choice.kernel->is_winograd ? choice.kernel : nullptr;
}

/// The op by itself and in plain layouts, since variants differ in their merges and their layouts.
SymbolicStep step_of_one_op(const SymbolicStep& step, const Operation& operation) {
  SymbolicStep alone{.ops = {{.op = operation.op}}, .allows_winograd = step.allows_winograd};
  const auto add = [&](Int index, Role role) {
    const SymbolicTensor& tensor = step.tensors[index];
    alone.tensors.push_back({.type = tensor.type,
                             .layout = plain_layout(tensor.type.shape),
                             .role = tensor.role == Role::kConstant ? tensor.role : role});
    return std::ssize(alone.tensors) - 1;
  };
  for (const Int input : operation.inputs) alone.ops[0].inputs.push_back(add(input, Role::kInput));
  alone.ops[0].outputs.push_back(add(operation.outputs[0], Role::kOutput));
  return alone;
}

/// A kernel that reduces a product as it goes adds up its rows by its own tiles.
bool sums_a_product(const SymbolicStep& step) {
  const auto is_sum = [](const Operation& operation) {
    const auto* op = operation.op.as<Reduce>();
    return op != nullptr && op->reduction != Reduction::Max && op->reduction != Reduction::Min;
  };
  return std::ranges::any_of(step.ops, &Op::is_product, &Operation::op) &&
         std::ranges::any_of(step.ops, is_sum);
}

}  // namespace

void keep_common_rounding(const SymbolicStep& step, const CompileOptions& options,
                          Vector<Choice>& choices) {
  if (!options.rounds_as || !options.optimizes) return;
  if (sums_a_product(step)) std::erase_if(choices, std::mem_fn(&Choice::is_fast));
  for (const Operation& operation : step.ops) {
    if (!operation.op.is<Convolution>() || operation.op.sums() != Sums::Alike) continue;
    const Kernel* const method = method_of(
        choices_at_all_sizes(step_of_one_op(step, operation), *options.rounds_as, options.kernels)
            .front());
    std::erase_if(choices, [&](const Choice& choice) {
      return choice.is_fast() && method_of(choice) != method;
    });
  }
}

}  // namespace tfc
