// Layers that repeat a tensor along its dimensions, or spread it over a new one.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

Expr tile(Expr x, const Dims& multiples);
/// Whether each of `labels` is each class below `depth`. The classes are a new dimension at `axis`,
/// which may count from the end.
Expr one_hot_flags(Expr labels, Dim depth, Int axis);

}  // namespace tfc
