// Moves a quantized tensor as its bytes.
//
// A product runs in integers only if the ops that widen its operand stand right before it. So a
// history, a mask or a concat must go above those ops, where it also moves a quarter of the bytes.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc::streams {

/// `move(parts)`, for a function that only picks elements of its parts. If those are all widened
/// alike from bytes, or are constants that such bytes can stand for, it is given the bytes.
Expr moved(const Exprs& parts, const std::function<Expr(const Exprs&)>& move);

}  // namespace tfc::streams
