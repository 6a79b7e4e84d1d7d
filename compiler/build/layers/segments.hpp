// Combines the rows of a tensor that have one id.
#pragma once

#include "compiler/build/formulas/constants.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// The scalar that a combination starts from. For a maximum or a minimum, `limit` gives it.
Expr start_of(Expr data, Update update, Expr (*limit)(Expr, bool) = outer_limit);

/// A negative id drops its row.
Expr combine_segments(Expr data, Expr ids, Dim count, Update update,
                      Expr (*limit)(Expr, bool) = outer_limit);

}  // namespace tfc
