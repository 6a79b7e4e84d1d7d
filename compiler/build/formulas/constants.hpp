// Tensors that are made of numbers and sizes alone.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// A vector of numbers or sizes.
Expr integers(Graph& graph, const Dims& values, DType dtype = DType::I64);
/// 0, 1, ..., count - 1 as int64, followed by `trailing` dimensions of extent 1.
Expr counting(Graph& graph, Dim count, Int trailing = 0);
/// Whether the elements of `x` are known to be 0, 1, 2 and so on.
bool is_counting(Expr x);
/// A scalar with these bits, of which a double could not hold all.
inline Expr word(Graph& graph, std::uint64_t bits) {
  return constant(graph, {DType::U64, {}}, Ints{static_cast<Int>(bits)});
}
/// A tensor of the dtype of `model`.
Expr filled(Expr model, const Dims& shape, double value);
/// The least or the greatest finite value of the dtype of `model`.
Expr finite_limit(Expr model, bool is_greatest);
/// The same, but infinite for floats.
Expr outer_limit(Expr model, bool is_greatest);
/// The bits of a float's fraction.
int fraction_bits_of(DType dtype);

}  // namespace tfc
