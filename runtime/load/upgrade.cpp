#include "runtime/load/upgrade.hpp"

#include <algorithm>

#include "kernels/machine/stored_target.hpp"
#include "runtime/load/stored_step.hpp"

namespace tfc {
namespace {

/// The first plans name only an instruction set. They were compiled for its usual machine.
void add_target(StoredPlan& plan) {
  if (plan.target) return;
  if (plan.isa >= schema::Isa::Other) fail_as_too_new(plan, "an instruction set");
  store_target(
      {.isa = plan.isa == schema::Isa::Avx512 ? kAvx512Isa : kAvx2Isa, .threads = plan.threads},
      plan);
}

/// Release 0.1.0 called rows independent without looking at checks, though one may span the rows.
void withdraw_unproved_independence(StoredPlan& plan) {
  if (plan.compiler_version != "0.1.0") return;
  const auto has_check = [](const StoredStep* step) {
    return std::ranges::any_of(step->ops,
                               [](const auto& each) { return each->op.AsCheck() != nullptr; });
  };
  for (const auto& entry : plan.entries) {
    if (std::ranges::any_of(kernel_steps(entry->steps), has_check))
      entry->has_independent_rows = false;
  }
}

/// The first plans packed their weights before kernels had settings. So the config has none, unless
/// the kernel cannot do without.
Config preferred_config(const Kernel& kernel, const Step& step, const Target& target) {
  const std::optional<Offer> own = offer_of(kernel, step, target);
  if (!own) return {};
  const Config bare{.most_threads = own->config.most_threads};
  return own->config.settings.empty() || offer_for(kernel, step, bare, target) ? bare : own->config;
}

void add_configs(const Entry& entry, std::vector<std::unique_ptr<StoredStep>>& steps,
                 const Target& target, const Kernels& kernels) {
  for (const auto& step : steps) {
    add_configs(entry, step->body, target, kernels);
    if (step->control != Control::Kernel || step->most_threads > 0) continue;
    const Kernel* const kernel = planned_kernel(*step, kernels);
    const std::optional<Step> example = UnpackedStep(entry, *step).example();
    // The loader replaces a kernel that is gone, or that refuses its config.
    Config config =
        kernel != nullptr && example ? preferred_config(*kernel, *example, target) : Config();
    step->most_threads = config.most_threads;
    step->settings = std::move(config.settings);
  }
}

}  // namespace

void upgrade(StoredPlan& plan) {
  add_target(plan);
  withdraw_unproved_independence(plan);
}

void upgrade_configs(Entry& entry, const Target& target, const Kernels& kernels) {
  add_configs(entry, entry.steps, target, kernels);
}

}  // namespace tfc
