// MatMul(Reshape(Transpose(x)), w)  →  MatMul(Reshape(x), w with its rows permuted)
//
// The Reshape flattens all dimensions but the first, the Transpose keeps the first in place, and w
// is a constant. It spares a channels-first model the reorder before its dense layer.

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> permute_flattened(Expr value) {
  if (value.as<MatMul>() == nullptr || value.rank() != 2) return std::nullopt;
  const Expr flat = value.operand(0);
  const Expr weights = value.operand(1);
  if (flat.as<Reshape>() == nullptr || !weights.is_constant()) return std::nullopt;
  const Expr transposed = flat.operand(0);
  const auto* view = transposed.as<Transpose>();
  if (view == nullptr || view->order[0] != 0 || transposed.shape()[0] != flat.shape()[0])
    return std::nullopt;

  // The weights' columns take the place of the batch.
  Dims unflattened = transposed.shape();
  unflattened[0] = weights.shape()[1];
  const Expr columns =
      transpose(reshape(transpose(weights, {1, 0}), unflattened), inverse_permutation(view->order));
  const Expr rows = transpose(reshape(columns, {weights.shape()[1], weights.shape()[0]}), {1, 0});
  return make(MatMul{}, {reshape(transposed.operand(0), flat.shape()), rows});
}

}  // namespace tfc
