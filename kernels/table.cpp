#include "kernels/contract/table.hpp"

#include "kernels/jit/kernels.hpp"
#include "kernels/onednn/library.hpp"
#include "support/failure.hpp"

namespace tfc {

Kernels kernel_table(OnednnPolicy policy) {
  Kernels table = {&jit::kElementwise,   &jit::kMatMul,       &jit::kWindow,
                   &jit::kDepthFirst,    &jit::kWinograd4,    &jit::kWinograd2,
                   &jit::kNormalization, &jit::kAttention,    &jit::kReduce,
                   &jit::kReduceRows,    &jit::kGroupNorm,    &jit::kResize,
                   &jit::kLookup,        &jit::kMatMulReduce, &jit::kWinogradMatMul,
                   &jit::kNarrowMatMul,  &jit::kAttend};
  if (policy == OnednnPolicy::kNever) return table;
  const auto [backend, failure] = OnednnLibrary::load();
  require(backend != nullptr || policy == OnednnPolicy::kAuto,
          "cannot load the oneDNN back end ({}); install it, or leave out --onednn always",
          failure);
  if (backend != nullptr)
    table.append_range(policy == OnednnPolicy::kAlways ? backend->all : backend->rivals);
  return table;
}

}  // namespace tfc
