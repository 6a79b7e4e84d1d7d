#include "compiler/fusion/ranged_choices.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// Winograd's kernels take no empty image, and no other kernel can read the weights that they pack.
bool may_convolve_only_padding(const Operation& operation) {
  const auto* op = operation.op.as<Convolution>();
  return op != nullptr && std::ranges::any_of(op->window, [](const SymbolicWindowAxis& axis) {
           // The difference is positive where the image is empty and the result is not.
           return axis.input.least() <= 0 && (is_positive(axis.output()) - axis.input).most() > 0;
         });
}

std::optional<Example> example_at(const SymbolicStep& ranged,
                                  const std::function<Int(Dim)>& symbol_value) {
  Example example;
  for (const Dim size : ranged.varying_sizes()) example.values[size] = value_of(size, symbol_value);
  example.step = ranged.with_values(
      [&](Dim size) { return size.varies() ? example.values.at(size) : size.fixed(); });
  example.step.normalize();
  example.step.allows_winograd &= std::ranges::none_of(ranged.ops, may_convolve_only_padding);
  try {
    example.step.check_rules();
  } catch (const Failure&) {
    return std::nullopt;
  }
  return example;
}

/// What the step would cost on the same kernel, with its weights packed as they are for `choice`.
double cost_among(const Vector<Choice>& others, const Choice& choice, const Step& step) {
  const auto is_alike = [&](const Choice& other) {
    return other.kernel == choice.kernel &&
           std::ranges::all_of(step.with_role(Role::kConstant), [&](Int weight) {
             return other.offer.layout_of(step, weight) == choice.offer.layout_of(step, weight);
           });
  };
  const auto found = std::ranges::find_if(others, is_alike);
  return (found != others.end() ? *found : others.back()).offer.cost;
}

}  // namespace

std::vector<Example> examples_of(const SymbolicStep& ranged) {
  std::vector<Example> examples;
  std::optional<Example> empty;
  const auto consider = [&](std::optional<Example> example) {
    if (!example || std::ranges::contains(examples, example->values, &Example::values)) return;
    if (example->step.has_empty_tensor()) {
      empty = std::move(example);
    } else {
      examples.push_back(std::move(*example));
    }
  };
  for (const Int level : {0, 1, 2})
    consider(example_at(ranged, [&](Dim symbol) { return probe_values(symbol)[level]; }));

  // A check elsewhere may rule out all three, as one for k <= n - 1 would.
  constexpr int kMostDraws = 200;
  std::minstd_rand generator;  // NOLINT(cert-*,*-seed): compiling is deterministic
  for (int draw = 0; draw < kMostDraws && examples.empty(); ++draw) {
    DimMap<Int> drawn;
    consider(example_at(ranged, [&](Dim symbol) {
      const Int span = (symbol.most() - symbol.least()) >> (generator() % 8);
      return drawn.try_emplace(symbol, symbol.least() + static_cast<Int>(generator()) % (span + 1))
          .first->second;
    }));
  }
  if (examples.empty() && empty) examples.push_back(std::move(*empty));
  return examples;
}

Vector<Choice> choices_at_all_sizes(const SymbolicStep& step, const Target& target,
                                    Kernels kernels) {
  if (!step.varies()) return choices_for(step.fixed(), target, kernels);
  const std::vector<Example> examples = examples_of(step);
  if (examples.empty()) return {{.kernel = &portable_kernel()}};
  std::erase_if(kernels, [](const Kernel* kernel) { return kernel->is_onednn; });
  Vector<Choice> choices = choices_for(examples[0].step, target, kernels);
  for (const Example& smaller : std::span(examples).subspan(1)) {
    const Vector<Choice> others = choices_for(smaller.step, target, kernels);
    for (Choice& choice : choices) choice.offer.cost *= cost_among(others, choice, smaller.step);
  }
  for (Choice& choice : choices)
    choice.offer.cost = std::pow(choice.offer.cost, 1 / static_cast<double>(examples.size()));
  return choices;
}

}  // namespace tfc
