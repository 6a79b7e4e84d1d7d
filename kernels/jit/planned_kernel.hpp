#pragma once

#include "kernels/jit/codegen/lowering.hpp"
#include "kernels/kernel.hpp"

namespace tfc::jit {

/// The kernel of a `Plan`: a type that has `static optional<Plan> of(step, target)`, `offer(step,
/// target)` and `routine(step, target)`. Planning is cheap; only `routine` generates code.
template <class Plan, auto... kOptions>
constexpr Kernel planned_kernel(std::string_view name) noexcept {
  return {.name = name,
          .offer = [](const Step& step, const Target& target) -> std::optional<Offer> {
            if (!suits_jit(step)) return std::nullopt;
            return Plan::of(step, target, kOptions...).transform([&](const Plan& plan) {
              return plan.offer(step, target);
            });
          },
          .prepare =
              [](const Step& step, const Target& target) {
                return Plan::of(step, target, kOptions...).value().routine(step, target);
              }};
}

/// The addresses of `tensors`, each moved by its offset.
inline Pointers pointers_at(const Call& call, const Ints& tensors, const Offsets& offsets) {
  Pointers pointers{};
  for (std::size_t i = 0; i < tensors.size(); ++i)
    pointers[i] = call.floats(tensors[i]) + offsets[i];
  return pointers;
}

inline std::vector<Walk> walks_of(const Step& step, const Ints& tensors) {
  std::vector<Walk> walks;
  for (const Int tensor : tensors) walks.push_back({.layout = step.tensors[tensor].layout});
  return walks;
}

}  // namespace tfc::jit
