// W·x  →  (xᵀ·Wᵀ)ᵀ
//
// W is one constant matrix, as in `tf.linalg.matvec`. Only a right operand can be narrow.

#include "compiler/rewrite/rules.hpp"
#include "compiler/rewrite/views.hpp"

namespace tfc {

std::optional<Expr> put_weights_right(Expr value) {
  constexpr Int kFewestWeights = 4096;
  if (value.as<MatMul>() == nullptr || value.dtype() != DType::F32) return std::nullopt;
  const Expr weights = value.operand(0);
  const Expr x = value.operand(1);
  if (!weights.is_constant() || x.is_constant() || weights.count().fixed() < kFewestWeights ||
      weights.count() != product(std::span(weights.shape()).last(2)))
    return std::nullopt;
  return matrix_transpose(make(MatMul{}, {matrix_transpose(x), matrix_transpose(weights)}));
}

}  // namespace tfc
