// Whether the tests can expect oneDNN's kernels, which only x86 has.
#pragma once

#include "kernels/contract/table.hpp"

namespace tfc::test {

#ifdef __x86_64__
inline constexpr bool kHasOnednn = true;
#else
inline constexpr bool kHasOnednn = false;
#endif

/// The policy that brings all the kernels of this architecture.
inline constexpr OnednnPolicy kAllKernels =
    kHasOnednn ? OnednnPolicy::kAlways : OnednnPolicy::kNever;

}  // namespace tfc::test
