// op(x, ...)  →  Cast(op(Cast(x, float32), ...), the dtype of x)
//
// x is float16 or bfloat16, and op has fast kernels only for float32. Its result is rounded once,
// as the portable kernel's is. The casts join the neighbouring steps' elementwise ops.

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> compute_in_float32(Expr value) {
  if (value.dtype() != DType::F16 && value.dtype() != DType::BF16) return std::nullopt;
  const Op op = value.producer()->op;
  if (!op.is<Convolution>() && !op.is<ConvolutionInputGradient>() && !op.is<MatMul>() &&
      !op.is<Pool>() && !op.is<Softmax>() && !op.is<Reduce>())
    return std::nullopt;
  Exprs operands = value.operands();
  for (Expr& operand : operands) operand = cast(operand, DType::F32);
  return cast(make(op, operands), value.dtype());
}

}  // namespace tfc
