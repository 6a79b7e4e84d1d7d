// Combines the rows of a tensor that have one id.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// A negative id drops its row. A maximum or a minimum starts from what `limit` gives.
Expr combine_segments(Expr data, Expr ids, Dim count, Update update,
                      Expr (*limit)(Expr, bool) = outer_limit);

}  // namespace tfc
