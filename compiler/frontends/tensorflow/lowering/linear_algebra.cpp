// Systems of equations and determinants. They are worked out in float64.

#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class Determinant : std::uint8_t { kValue, kSignAndLogarithm };

Expr matrices_at(NodeContext& node, Int index) {
  const Expr x = node.input(index);
  require(is_float(x.dtype()) && x.rank() >= 2, "input {} must hold real matrices", index);
  return cast(x, DType::F64);
}

Expr square_matrices(NodeContext& node) {
  const Expr x = matrices_at(node, 0);
  const Expr square =
      conformed(x, joined(dims_of(x, 0, -1), {x.shape().end()[-2]}), "its matrices are not square");
  return node.flag("adjoint") ? swapped(square, -2, -1) : square;
}

/// The operands' batches broadcast. The result has the dtype of the node's first input.
Expr worked_out(NodeContext& node, Algebra kind, Exprs operands) {
  const Int rank = std::max(operands.front().rank(), operands.back().rank());
  const auto corner = [&](Expr x) {
    return filled(x, joined(dims_of(with_rank(x, rank), 0, -2), {1, 1}), 0);
  };
  const Dims batch = dims_of(corner(operands.front()) + corner(operands.back()), 0, -2);
  const Dim rows = operands[0].shape().back();
  for (Expr& x : operands) {
    const Dims matrix = {rows, x.shape().back()};
    x = conformed(x, joined(dims_of(x, 0, -2), matrix),
                  "its matrices and its right sides differ in their rows");
    x = reshape(broadcast_to(x, joined(batch, matrix)), joined({product(batch)}, matrix));
  }
  const Expr result = make(LinearAlgebra{.kind = kind}, operands);
  const Expr shaped = reshape(result, joined(batch, dims_of(result, 1)));
  return kind == Algebra::Determinant ? shaped : cast(shaped, node.input(0).dtype());
}

Exprs lower_inverse(NodeContext& node) {
  const Expr a = square_matrices(node);
  const Dim size = a.shape().back();
  const Expr identity =
      cast(equal(counting(node.graph(), size, 1), counting(node.graph(), size)), DType::F64);
  return {worked_out(node, Algebra::Solve, {a, identity})};
}

Exprs lower_solve(NodeContext& node) {
  return {worked_out(node, Algebra::Solve, {square_matrices(node), matrices_at(node, 1)})};
}

/// Read backwards, an upper triangle is a lower one.
Exprs lower_triangular_solve(NodeContext& node) {
  const Expr a = square_matrices(node);
  const Expr b = matrices_at(node, 1);
  if (node.flag("lower", true) != node.flag("adjoint"))
    return {worked_out(node, Algebra::SolveLower, {a, b})};
  const Expr x =
      worked_out(node, Algebra::SolveLower,
                 {reversed(a, {a.rank() - 2, a.rank() - 1}), reversed(b, {b.rank() - 2})});
  return {reversed(x, {x.rank() - 2})};
}

Exprs lower_cholesky(NodeContext& node) {
  return {worked_out(node, Algebra::Cholesky, {square_matrices(node)})};
}

Exprs lower_determinant(NodeContext& node, Determinant form) {
  const Expr parts = worked_out(node, Algebra::Determinant, {square_matrices(node)});
  const auto narrowed = [&](Expr x) {
    return cast(reshape(x, dims_of(parts, 0, -1)), node.input(0).dtype());
  };
  if (form == Determinant::kSignAndLogarithm)
    return {narrowed(channel(parts, 0)), narrowed(channel(parts, 1))};
  return {narrowed(channel(parts, 0) * apply(Function::Exp, {channel(parts, 1)}))};
}

}  // namespace

OpFamily linear_algebra_ops() {
  std::vector<OpRow> rows = {
      {{"MatrixInverse"}, lower_inverse, {.note = "real matrices, as for all of these"}},
      {{"MatrixSolve"}, lower_solve},
      {{"MatrixTriangularSolve"}, lower_triangular_solve},
      {{"Cholesky"}, lower_cholesky},
      {{"MatrixDeterminant"}, with(lower_determinant, Determinant::kValue)},
      {{"LogMatrixDeterminant"},
       with(lower_determinant, Determinant::kSignAndLogarithm),
       {.outputs = "sign log_abs_determinant"}},
  };
  return {.title = "Linear algebra", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
