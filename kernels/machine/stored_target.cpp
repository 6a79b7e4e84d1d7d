#include "kernels/machine/stored_target.hpp"

#include <algorithm>

#include "kernels/machine/named_targets.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr Interval kCacheBytes{.begin = Int{1} << 10, .end = Int{1} << 32};
constexpr double kLeastRate = 1.0 / 64;
constexpr double kMostRate = 64;

void expect_known(bool is_known, std::string_view need, const StoredPlan& plan) {
  if (!is_known) fail_as_too_new(plan, need);
}

StoredTarget stored_form(const Target& target) {
  StoredTarget stored;
  stored.architecture = name_of(target.isa.architecture);
  for (const Feature feature : kAllFeatures) {
    if (target.isa.has(feature)) stored.cpu_features.emplace_back(name_of(feature));
  }
  stored.vector_bytes = target.isa.vector_bytes;
  stored.registers = target.isa.registers;
  stored.l1_bytes = target.l1_bytes;
  stored.l2_bytes = target.l2_bytes;
  stored.float32_fmas_per_cycle = target.fmas_per_cycle;
  return stored;
}

Isa isa_of(const StoredTarget& stored, const StoredPlan& plan) {
  const auto* architecture = std::ranges::find(kAllArchitectures, stored.architecture,
                                               [](Architecture known) { return name_of(known); });
  expect_known(architecture != kAllArchitectures.end(), stored.architecture, plan);
  Isa isa{.architecture = *architecture,
          .features = {},
          .vector_bytes = stored.vector_bytes,
          .registers = stored.registers};
  for (const std::string& name : stored.cpu_features) {
    const auto* feature =
        std::ranges::find(kAllFeatures, name, [](Feature known) { return name_of(known); });
    expect_known(feature != kAllFeatures.end(), name, plan);
    isa.features = isa.features.with(*feature);
  }
  expect_known(std::ranges::contains(kAllIsas, isa), "an instruction set", plan);
  return isa;
}

}  // namespace

Isa needed_isa(const Isa& isa, const StoredPlan& plan) {
  // Pairs are no feature of a plan, and a variant has add pipes only if it is meant for them.
  return useful_isa(isa, {.of_integers = std::ranges::contains(plan.features, kInt8Ops) ||
                                         std::ranges::contains(plan.features, kNarrowProducts),
                          .of_bfloat16 = std::ranges::contains(plan.features, kBf16Ops),
                          .of_pairs = true});
}

std::optional<Isa> known_isa(const StoredTarget& stored) {
  const auto is_stored = [&](const Isa& isa) {
    const StoredTarget known = stored_form({.isa = isa});
    return stored.architecture == known.architecture && stored.vector_bytes == known.vector_bytes &&
           stored.registers == known.registers &&
           std::ranges::is_permutation(stored.cpu_features, known.cpu_features);
  };
  const auto* found = std::ranges::find_if(kAllIsas, is_stored);
  return found != kAllIsas.end() ? std::optional(*found) : std::nullopt;
}

void store_target(const Target& target, StoredPlan& plan) {
  plan.isa = target.isa.has(Feature::kAvx512) ? schema::Isa::Avx512
             : target.isa.has(Feature::kAvx2) ? schema::Isa::Avx2
                                              : schema::Isa::Other;
  plan.threads = target.threads;
  plan.target = std::make_unique<StoredTarget>(stored_form(target));
}

Target target_of(const StoredPlan& plan) {
  const Int threads = std::min(Int{plan.threads}, kMaxThreads);
  if (!plan.target)
    fail(Cause::kCorrupt, "the plan is malformed (it has no target); compile it again");
  const StoredTarget& stored = *plan.target;
  const Target target{.isa = isa_of(stored, plan),
                      .threads = threads,
                      .l1_bytes = stored.l1_bytes,
                      .l2_bytes = stored.l2_bytes,
                      .fmas_per_cycle = stored.float32_fmas_per_cycle,
                      .sums_in_order = std::ranges::contains(plan.features, kInt8Ops)};
  const bool is_possible =
      kCacheBytes.contains(target.l1_bytes) && kCacheBytes.contains(target.l2_bytes) &&
      target.fmas_per_cycle >= kLeastRate && target.fmas_per_cycle <= kMostRate;
  if (!is_possible)
    fail(Cause::kCorrupt, "the plan is malformed (its target is no machine); compile it again");
  return target;
}

}  // namespace tfc
