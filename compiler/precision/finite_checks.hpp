// A quantizer that tfc adds would turn a NaN or an infinity into a plausible number. A check before
// it fails the run instead.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// `value` behind a CheckFinite, or as it is if no input can make it a NaN or an infinity.
Expr checked_finite(Expr value);

/// For trials, which must give an error for every sample and not fail on one.
Graph without_finite_checks(Graph graph);

}  // namespace tfc
