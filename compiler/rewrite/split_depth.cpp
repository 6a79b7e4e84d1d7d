// MatMul(x, w)  →  MatMul(x[:, :n], w[:n]) + MatMul(x[:, n:2n], w[n:2n]) + ...
//
// w is a constant so deep that a panel of it and a few rows of x would not stay in L2. The slices
// become views, and each sum the epilogue of its product. A plain product can take a deep panel in
// blocks by itself, and a paired one cannot, so that is split from a lesser depth on.

#include "compiler/rewrite/rules.hpp"

namespace tfc {

namespace {

std::optional<Expr> split_into_blocks(Expr value, Int least_blocks) {
  constexpr Int kBlock = 1024;
  constexpr Int kMostBlocks = 64;
  // Fewer read the weights or the input only about once anyway.
  constexpr Int kLeastRows = 24;
  constexpr Int kLeastColumns = 128;
  if (value.as<MatMul>() == nullptr || value.dtype() != DType::F32) return std::nullopt;
  const Expr x = value.operand(0);
  const Expr weights = value.operand(1);
  const Int last = x.rank() - 1;
  if (!weights.is_constant() || is_gathered(value.graph(), weights.id())) return std::nullopt;
  const Int depth = weights.shape()[last - 1].fixed();
  const Int columns = weights.shape()[last].fixed();
  if (depth < least_blocks * kBlock || columns < kLeastColumns ||
      value.count().typical() / columns < kLeastRows)
    return std::nullopt;
  const Int block = round_up(ceil_div(depth, std::min(depth / kBlock, kMostBlocks)), 16);
  std::optional<Expr> sum;
  for (Int first = 0; first < depth; first += block) {
    const Int count = std::min(block, depth - first);
    const Expr part = make(MatMul{}, {slice_along(x, last, first, count),
                                      slice_along(weights, last - 1, first, count)});
    sum = sum ? part + *sum : part;
  }
  return sum;
}

}  // namespace

std::optional<Expr> split_depth(Expr value) { return split_into_blocks(value, 4); }

std::optional<Expr> split_depth_for_pairs(Expr value) { return split_into_blocks(value, 2); }

}  // namespace tfc
