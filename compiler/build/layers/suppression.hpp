// Non-max suppression of overlapping boxes.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// The positions and the scores of `count` boxes of each row, padded with -1 and 0.
Exprs suppress_boxes(Expr boxes, Expr scores, Dim count, Expr overlap, Expr score, Expr sigma);

}  // namespace tfc
