// Moves blocks of pixels between space, depth and batch. Images have channels last.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// How `space_to_batch` and `batch_to_space` cut a tensor.
struct BatchBlocks {
  Ints sizes;
  /// The padding before the split, or the cropping after the merge.
  Pad margins;
  /// From [batch, extent, block, extent, block, ..., rest] to [blocks..., batch, extents..., rest].
  Ints order;

  /// `cells` has the two margins of each dimension that has a block, for a tensor of `rank`.
  BatchBlocks(Ints block_sizes, const Dims& cells, Int rank);
};

Expr depth_to_space(Expr x, Int block);
Expr space_to_depth(Expr x, Int block);
Expr space_to_batch(Expr x, const BatchBlocks& blocks);
Expr batch_to_space(Expr x, const BatchBlocks& blocks);

}  // namespace tfc
