// Makes a Kernel of a type that plans steps, and has what the drivers' routines share.
#pragma once

#include "kernels/contract/cost.hpp"
#include "kernels/contract/kernel.hpp"
#include "kernels/jit/drivers/flagged_step.hpp"
#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/access.hpp"

namespace tfc::jit {

/// A `Plan` is how a kernel would run one step. Planning is cheap and works for any instruction
/// set; only `routine` generates code.
///
///   static optional<Plan> of(step, isa)
///   Terms terms(step)
///   Work work(step, target)
///   Routine routine(step, target)
///
/// One that has settings takes them in `of(step, isa, settings)`, and proposes them with:
///
///   static vector<Ints> candidates(step, target)
template <class Plan>
concept HasSettings = requires { &Plan::candidates; };

template <class Plan, auto... kOptions>
std::optional<Plan> plan_of(const Step& step, const Ints& settings, const Isa& isa) {
  if (!suits_jit(step)) return std::nullopt;
  if constexpr (HasSettings<Plan>) {
    return Plan::of(step, isa, settings, kOptions...);
  } else {
    return settings.empty() ? Plan::of(step, isa, kOptions...) : std::nullopt;
  }
}

template <class Plan, auto... kOptions>
Vector<Offer> offers_of_plans(const Step& original, const Target& target) {
  const FlaggedStep flagged(original);
  const Step& step = flagged.step();
  Vector<Ints> candidates(1);
  if constexpr (HasSettings<Plan>) candidates = Plan::candidates(step, target);
  Vector<Offer> offers;
  for (const Ints& settings : candidates) {
    const std::optional<Plan> plan = plan_of<Plan, kOptions...>(step, settings, target.isa);
    if (!plan) continue;
    const Work work = plan->work(step, target);
    offers.push_back({flagged.without_flags(plan->terms(step)),
                      Config{work.most_threads(), settings}, work.cost(target)});
  }
  return offers;
}

template <class Plan, auto... kOptions>
constexpr Kernel planned_kernel(std::string_view name, bool is_winograd = false) noexcept {
  const auto terms = [](const Step& step, const Ints& settings, const Isa& isa, Int /*threads*/) {
    const FlaggedStep flagged(step);
    return plan_of<Plan, kOptions...>(flagged.step(), settings, isa)
        .transform(
            [&](const Plan& plan) { return flagged.without_flags(plan.terms(flagged.step())); });
  };
  const auto prepare = [](const Step& step, const Ints& settings, const Target& target) {
    const FlaggedStep flagged(step);
    const Plan plan = plan_of<Plan, kOptions...>(flagged.step(), settings, target.isa).value();
    return flagged.reporting(plan.routine(flagged.step(), target));
  };
  return {.name = name,
          .is_winograd = is_winograd,
          .offers = offers_of_plans<Plan, kOptions...>,
          .terms = terms,
          .prepare = prepare};
}

/// Some of a step's tensors, in the order in which a routine numbers them.
class Operands {
 public:
  Operands(const Step& step, const Ints& tensors) : tensors_(tensors) {
    for (const Int tensor : tensors)
      element_bytes_.push_back(size_of(step.tensors[tensor].type.dtype));
  }

  Int count() const { return std::ssize(tensors_); }
  Int tensor(Int operand) const { return tensors_[operand]; }
  Int element_bytes(Int operand) const { return element_bytes_[operand]; }
  std::byte* at(const Call& call, Int operand, Int offset) const {
    return call.tensors[tensors_[operand]] + offset * element_bytes_[operand];
  }
  Pointers at(const Call& call, const Offsets& offsets) const {
    Pointers pointers{};
    for (Int i = 0; i < count(); ++i) pointers[i] = at(call, i, offsets[i]);
    return pointers;
  }

 private:
  Ints tensors_;
  Ints element_bytes_;
};

inline Vector<Walk> walks_of(const Step& step, const Ints& tensors) {
  Vector<Walk> walks;
  for (const Int tensor : tensors) walks.push_back({.layout = step.tensors[tensor].layout});
  return walks;
}

}  // namespace tfc::jit
