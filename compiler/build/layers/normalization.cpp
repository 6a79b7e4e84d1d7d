#include "compiler/build/layers/normalization.hpp"

#include "compiler/build/formulas/checks.hpp"

namespace tfc {

Expr normalize_batch(Expr x, Expr scale, Expr offset, Expr mean, Expr variance, float epsilon) {
  const Expr factor = apply(Function::Rsqrt, {variance + epsilon}) * scale;
  const Expr centred = cast(x, scale.dtype()) - mean;
  return cast(centred * factor + offset, x.dtype());
}

std::pair<Expr, Expr> probabilities_of(Expr logits) {
  expect_rank(logits, 2, "logits");
  const Expr shifted = logits - reduce(logits, Reduction::Max, {1});
  const Expr powers = apply(Function::Exp, {shifted});
  const Expr total = reduce(powers, Reduction::Sum, {1});
  return {shifted - apply(Function::Log, {total}), powers / total};
}

}  // namespace tfc
