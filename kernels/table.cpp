// The table of kernels. Of equal offers, the earlier kernel's is taken.

#include <algorithm>
#include <array>

#include "kernels/jit/kernels.hpp"
#include "kernels/onednn/kernels.hpp"
#include "kernels/portable/portable.hpp"

namespace tfc {

std::span<const Kernel* const> all_kernels() {
  static constexpr std::array kKernels = {
      &jit::kElementwise, &jit::kMatMul,         &jit::kWindow,           &jit::kDepthFirst,
      &jit::kWinograd4,   &jit::kWinograd2,      &jit::kNormalization,    &jit::kAttention,
      &jit::kReduce,      &onednn::kConvolution, &onednn::kInputGradient, &onednn::kFilterGradient,
      &onednn::kMatMul,   &onednn::kPool,        &onednn::kPoolGradient,  &onednn::kSoftmax,
      &onednn::kLrn,      &portable::kKernel,
  };
  return kKernels;
}

const Kernel& portable_kernel() { return portable::kKernel; }

const Kernel* find_kernel(std::string_view name) {
  const auto found = std::ranges::find(all_kernels(), name, &Kernel::name);
  return found != all_kernels().end() ? *found : nullptr;
}

}  // namespace tfc
