#include "compiler/build/layers/suppression.hpp"

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"

namespace tfc {

Exprs suppress_boxes(Expr boxes, Expr scores, Dim count, Expr overlap, Expr score, Expr sigma) {
  check_all(both(is_within(overlap, 0, 1), less_equal(0, sigma)),
            "iou_threshold must be in [0, 1], and soft_nms_sigma not negative");
  return add_op(Suppress{.count = count}, {cast(boxes, DType::F32), cast(scores, DType::F32),
                                           concat({overlap, score, sigma}, 0)});
}

}  // namespace tfc
