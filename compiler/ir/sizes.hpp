// Sizes as the elements of tensors, and the checks that make sizes agree in a run.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// A constant, unless some of `sizes` vary.
Expr size_tensor(Graph& graph, const Type& type, const Dims& sizes);
inline Expr size_scalar(Graph& graph, Dim size, DType dtype = DType::I64) {
  return size_tensor(graph, {dtype, {}}, {size});
}

/// The elements of such a tensor. A number too large for any extent is cut down to one that still
/// is.
std::optional<Dims> sizes_in(Expr x);
/// The same for a tensor of one element.
std::optional<Dim> size_in(Expr x);

/// What `op` makes of such tensors, if some vary and its result is again a matter of sizes.
std::optional<Expr> fold_sizes(const Op& op, const Exprs& operands);

// These fail at once where no run could pass, and else the runs that do not.
void check_at_most(Graph& graph, Dim a, Dim b, const std::string& message);
void check_equal(Graph& graph, Dim a, Dim b, const std::string& message);

/// `x`, which must have `shape` in every run, with that as its type.
Expr conformed(Expr x, const Dims& shape, const std::string& message);

/// The operands with one size wherever the op needs one, and checks that they have it.
Exprs agreeing(const Op& op, Exprs operands);

}  // namespace tfc
