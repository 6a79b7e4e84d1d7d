#include "runtime/load/ranged_step.hpp"

#include <algorithm>

#include "runtime/load/row_update.hpp"
#include "runtime/load/validation.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

bool computes_nothing(const Step& step) {
  const Ints outputs = step.with_role(Role::kOutput);
  return !outputs.empty() && std::ranges::all_of(outputs, [&](Int output) {
    return step.tensors[output].type.count() == 0;
  });
}

}  // namespace

Kernels kernels_for_ranges(Kernels kernels) {
  std::erase_if(kernels, [](const Kernel* kernel) { return kernel->is_onednn; });
  return kernels;
}

PreparedStep RangedStep::prepare(std::span<const Int> values, const PrepareOptions& options,
                                 std::pmr::memory_resource& memory) const {
  const MemoryScope scope(memory);
  Step sized = step.resolved([&](Int tag) { return values[tag - kFirstStoredTag]; });
  validate(sized);
  for (const Tensor& tensor : sized.tensors) {
    if (least_memory_for(tensor) > options.most_bytes)
      fail(Cause::kOverLimit, "it needs more than the limit of {} bytes", options.most_bytes);
  }
  PreparedStep prepared{.kernel = kernel, .span_bytes = span_bytes_of(sized)};
  if (computes_nothing(sized)) return prepared;
  if (most_rows) {
    if (sized.input(sized.ops[0], 1).type.count() > *most_rows)
      fail(Cause::kCorrupt, "the plan is malformed (a size is over its bound); compile it again");
    prepared.routine = prepare_row_update(sized);
    return prepared;
  }

  const auto fits = [&](const Choice& choice) {
    const auto is_packed_alike = [&](const auto& weight) {
      return choice.offer.layout_of(sized, weight.first) == weight.second;
    };
    return std::ranges::all_of(weights, is_packed_alike) && choice.offer.allows(overwritten);
  };
  const auto first_fitting = [&](const Kernels& kernels) -> std::optional<Choice> {
    const Vector<Choice> choices = choices_for(sized, options.target, kernels);
    const auto found = std::ranges::find_if(choices, fits);
    return found != choices.end() ? std::optional(*found) : std::nullopt;
  };
  const bool is_fast = kernel != &portable_kernel();
  std::optional<Choice> choice = first_fitting(is_fast ? Kernels{kernel} : Kernels());
  // A kernel may refuse a tensor that is empty, or a sum of one term.
  if (is_fast && (!choice || !choice->is_fast())) choice = first_fitting(options.kernels);
  if (!choice) {
    for (const auto& [tensor, layout] : weights) {
      if (layout.transforms.empty()) sized.tensors[tensor].layout = layout;
    }
    choice = first_fitting({});
  }
  require(choice.has_value(),
          "no kernel takes its weights at this size; compile with --no-winograd");
  prepared.kernel = choice->kernel;
  prepared.routine = prepare_step(*choice->kernel, sized, choice->offer, options.target, memory);
  return prepared;
}

Ints renumber_tags(Step& step) {
  Ints tags;
  step = step.resolved([&](Int tag) {
    if (!std::ranges::contains(tags, tag)) tags.push_back(tag);
    return kFirstStoredTag + (std::ranges::find(tags, tag) - tags.begin());
  });
  return tags;
}

Ints span_bytes_of(const Step& step) {
  Ints spans;
  for (const Tensor& tensor : step.tensors) {
    const bool is_placed = tensor.role == Role::kInput || tensor.role == Role::kOutput;
    spans.push_back(is_placed ? tensor.span_bytes() : 0);
  }
  return spans;
}

}  // namespace tfc
