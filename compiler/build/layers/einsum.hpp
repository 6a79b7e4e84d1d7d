// Products and sums in Einstein's notation, as transposes and one matrix product.
#pragma once

#include <functional>

#include "compiler/ir/expr.hpp"

namespace tfc {

/// The equation has one or two operands, which `operand` gives by their numbers.
Expr einsum(std::string equation, const std::function<Expr(Int)>& operand);

}  // namespace tfc
