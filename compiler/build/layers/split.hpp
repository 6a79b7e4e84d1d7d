// Cuts a tensor into consecutive parts.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// The sum of `sizes`. It refuses any that is out of range.
Dim total_size(const Dims& sizes);
/// The message for parts that do not fit.
std::string misfit_of_parts(Dim extent);
Exprs split_along(Expr x, Int axis, const Dims& sizes);

}  // namespace tfc
