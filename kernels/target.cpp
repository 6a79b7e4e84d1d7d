#include "kernels/target.hpp"

#include <utility>

namespace tfc {

std::string_view name_of(Architecture architecture) {
  switch (architecture) {
    case Architecture::kX86: return "x86-64";
  }
  std::unreachable();
}

std::string_view name_of(Feature feature) {
  switch (feature) {
    case Feature::kAvx2: return "avx2";
    case Feature::kAvx512: return "avx512";
  }
  std::unreachable();
}

std::string_view name_of(const Isa& isa) {
  return name_of(isa.has(Feature::kAvx512) ? Feature::kAvx512 : Feature::kAvx2);
}

}  // namespace tfc
