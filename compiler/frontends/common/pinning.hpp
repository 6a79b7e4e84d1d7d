// The values of `--set`.
#pragma once

#include <variant>

#include "compiler/build/scope/constant.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// Text is one value, or a list as in 1,2 or [[1, 2], [3, 4]]. For strings it is one string,
/// as it stands. It fails on a value that `dtype` does not hold.
Expr pinned_value(Graph& graph, DType dtype, const std::variant<std::string, Constant>& given);

}  // namespace tfc
