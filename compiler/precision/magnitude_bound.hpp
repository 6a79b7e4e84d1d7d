// How large a value can become, whatever the inputs are.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Infinite if the value may be a NaN or an infinity. What is made from integer sums and constants
/// has a bound, so in a network that is quantized throughout, only the inputs lack one.
double magnitude_bound(Expr value);

}  // namespace tfc
