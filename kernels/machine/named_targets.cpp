#include "kernels/machine/named_targets.hpp"

#include <algorithm>
#include <vector>

#include "support/failure.hpp"

namespace tfc {

Isa isa_named(std::string_view name, std::string_view what) {
  std::vector<std::string_view> names;
  for (const Isa& isa : kAllIsas) {
    if (name_of(isa) == name) return isa;
    names.push_back(name_of(isa));
  }
  fail("{} is '{}'; unset it, or set it to one of: {}", what, name, join(names));
}

std::span<const Isa> isas_of(Architecture architecture) {
  return std::ranges::equal_range(kAllIsas, architecture, {}, &Isa::architecture);
}

Target usual_target(const Isa& isa, Int threads) {
  constexpr Int kKibibyte = 1024;
  const auto with_caches = [&](Int l1, Int l2) {
    return Target{
        .isa = isa, .threads = threads, .l1_bytes = l1 * kKibibyte, .l2_bytes = l2 * kKibibyte};
  };
  // Zen 2 and Zen 3.
  if (isa == kAvx2Isa) return with_caches(32, 512);
  // Alder Lake.
  if (isa == kAvxVnniIsa) return with_caches(48, 1280);
  // Cortex-A72, whose four cores share their L2. A plan in float32 has this one Arm variant.
  if (isa == kNeonIsa) return with_caches(32, 512);
  // Cortex-A76. Neoverse N1 has twice the L2.
  if (isa == kNeonDotprodIsa) return with_caches(64, 512);
  if (isa == kNeonI8mmIsa) {
    // Neoverse V1, which has four pipes for vectors.
    Target target = with_caches(64, 1024);
    target.fmas_per_cycle = 4;
    return target;
  }
  // Skylake, Cascade Lake and Zen 4. Later servers have at least as much.
  return with_caches(32, 1024);
}

Isa useful_isa(Isa isa, DotProducts used) {
  // Every CPU with add pipes has bfloat16, and every one with that has VNNI.
  if (used.of_pairs && isa.has(Feature::kAddPipes)) return isa;
  isa.features = isa.features.without(Feature::kAddPipes);
  if (used.of_bfloat16 && isa.has(Feature::kAvx512Bf16)) return isa;
  isa.features = isa.features.without(Feature::kAvx512Bf16);
  if (used.of_integers) return isa;
  for (const Feature feature :
       {Feature::kAvxVnni, Feature::kAvx512Vnni, Feature::kDotProd, Feature::kI8mm})
    isa.features = isa.features.without(feature);
  return isa;
}

}  // namespace tfc
