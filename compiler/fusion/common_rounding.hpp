// Keeps a variant to the methods of convolution that another takes, so that both round alike.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/fusion/symbolic_step.hpp"
#include "kernels/contract/kernel.hpp"

namespace tfc {

/// Drops the fast choices that would run a float32 convolution of the step by another method than
/// that of `options.rounds_as`: directly, or by one of Winograd's kernels. Also drops those
/// that would sum a product's rows as they make them.
void keep_common_rounding(const SymbolicStep& step, const CompileOptions& options,
                          Vector<Choice>& choices);

}  // namespace tfc
