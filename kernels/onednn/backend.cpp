// The entry of the library. See kernels/onednn/library.hpp.

#include <oneapi/dnnl/dnnl.h>

#include <array>

#include "kernels/onednn/kernels.hpp"
#include "kernels/onednn/library.hpp"
#include "kernels/onednn/openmp.hpp"
#include "kernels/onednn_handshake.hpp"

namespace tfc::onednn {
namespace {

constexpr std::array kAll = {&kConvolution, &kInputGradient, &kFilterGradient, &kMatMul,
                             &kPool,        &kPoolGradient,  &kSoftmax,        &kLrn,
                             &kNormalize,   &kElementwise,   &kReduce};
/// The last three never beat ours by enough to be worth the library, or the time of asking them.
constexpr std::size_t kRivals = kAll.size() - 3;

void cap_isa(const Isa& isa) {
  const dnnl_cpu_isa_t narrow = isa.has_vnni() ? dnnl_cpu_isa_avx2_vnni : dnnl_cpu_isa_avx2;
  dnnl_set_max_cpu_isa(isa.has(Feature::kAvx512) ? dnnl_cpu_isa_default : narrow);
}

bool may_use(const Isa& isa) {
  // Each of oneDNN's values has the bits of those that it includes.
  const auto has = [](unsigned wanted) {
    return (static_cast<unsigned>(dnnl_get_effective_cpu_isa()) & wanted) == wanted;
  };
  if (isa.has(Feature::kAvx512Bf16)) return has(dnnl_cpu_isa_avx512_core_bf16);
  if (isa.has(Feature::kAvx512Vnni)) return has(dnnl_cpu_isa_avx512_core_vnni);
  if (isa.has(Feature::kAvx512)) return has(dnnl_cpu_isa_avx512_core);
  if (isa.has_vnni()) return has(dnnl_cpu_isa_avx2_vnni) || has(dnnl_cpu_isa_avx512_core_vnni);
  return has(dnnl_cpu_isa_avx2);
}

constexpr OnednnBackend kBackend{.rivals = std::span(kAll).first(kRivals),
                                 .all = kAll,
                                 .cap_isa = cap_isa,
                                 .run_on_openmp = run_on_openmp,
                                 .may_use = may_use};

}  // namespace
}  // namespace tfc::onednn

extern "C" [[gnu::visibility("default")]] const tfc::OnednnBackend* tfc_onednn_backend(
    const char* handshake, const char** why) {
  if (std::string_view(handshake) != tfc::kOnednnHandshake) {
    *why = "it is from another build of tfc";
    return nullptr;
  }
  // An application's own oneDNN takes the place of the one that this library names.
  if (dnnl_version()->major != DNNL_VERSION_MAJOR ||
      dnnl_version()->cpu_runtime != DNNL_RUNTIME_OMP) {
    *why = "the oneDNN of this process is not version 3 on OpenMP";
    return nullptr;
  }
  return &tfc::onednn::kBackend;
}
