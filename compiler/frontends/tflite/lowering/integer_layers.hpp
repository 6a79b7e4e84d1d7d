// Layers of bytes in the arithmetic of LiteRT's default kernels. A code that differs by one changes
// many in the next layer, and can reorder a detector's boxes, so the common layers give equal bits.
#pragma once

#include "compiler/frontends/tflite/ops/operator_context.hpp"

namespace tfc::tflite {

/// Whether a product's input, weights and output are bytes, with scales that leave its sums whole.
/// The weights' dimension `output_axis` is that of the output channels.
bool multiplies_bytes(OperatorContext& op, Int output_axis);

/// These codes of input `index`, less their zero point, in int32.
Expr centred(const OperatorContext& op, Int index, Expr codes);

/// The output, from the sums of the product's centred operands.
Expr requantized_sums(OperatorContext& op, Expr sums);

/// The output of an ADD, or with a `sign` of -1 of a SUB. Nothing unless all its tensors are bytes,
/// with scales that suit fixed-point multipliers.
std::optional<Expr> sum_of_bytes(OperatorContext& op, Int sign);

}  // namespace tfc::tflite
