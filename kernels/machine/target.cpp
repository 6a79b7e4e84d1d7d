#include "kernels/machine/target.hpp"

#include <algorithm>
#include <utility>

namespace tfc {

std::string_view name_of(Architecture architecture) {
  switch (architecture) {
    case Architecture::kX86: return "x86-64";
    case Architecture::kArm64: return "aarch64";
  }
  std::unreachable();
}

std::string_view name_of(Feature feature) {
  switch (feature) {
    case Feature::kAvx2: return "avx2";
    case Feature::kAvx512: return "avx512";
    case Feature::kAvxVnni: return "avx2-vnni";
    case Feature::kAvx512Vnni: return "avx512-vnni";
    case Feature::kAvx512Bf16: return "avx512-bf16";
    case Feature::kAddPipes: return "avx512-zen5";
    case Feature::kNeon: return "neon";
    case Feature::kDotProd: return "neon-dotprod";
    case Feature::kI8mm: return "neon-i8mm";
  }
  std::unreachable();
}

std::string_view name_of(const Isa& isa) {
  const auto has = [&](Feature feature) { return isa.has(feature); };
  return name_of(std::ranges::find_last_if(kAllFeatures, has).front());
}

}  // namespace tfc
