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

/// The same for a gather from a table, which can then be narrowed as one of float32 is.
std::optional<Expr> gather_in_float32(Expr value) {
  constexpr Int kFewestElements = 4096;
  if ((value.dtype() != DType::F16 && value.dtype() != DType::BF16) ||
      value.as<Gather>() == nullptr || !value.operand(0).is_constant() ||
      value.operand(0).count().fixed() < kFewestElements)
    return std::nullopt;
  return cast(make(value.producer()->op, {cast(value.operand(0), DType::F32), value.operand(1)}),
              value.dtype());
}

}  // namespace tfc
