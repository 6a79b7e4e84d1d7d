#include "compiler/build/layers/blocks.hpp"

#include <tuple>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr Interval kBlockSizes{.begin = 1, .end = Int{1} << 16};

/// Splits dimensions, permutes them and merges them. The Copy is the op's own work, not a reorder.
Expr shuffle(Expr x, const Dims& split, const Ints& order, const Dims& merged) {
  return reshape(make(Copy{}, {transpose(reshape(x, split), order)}), merged);
}

/// The batch, the height, the width and the channels.
std::tuple<Dim, Dim, Dim, Int> extents_for_blocks(Expr x, Int block) {
  require(kBlockSizes.contains(block), "block_size {} is out of range", block);
  expect_fixed({x.shape()[3]}, "the number of channels");
  return {x.shape()[0], x.shape()[1], x.shape()[2], x.shape()[3].fixed()};
}

}  // namespace

BatchBlocks::BatchBlocks(Ints block_sizes, const Dims& cells, Int rank)
    : sizes(std::move(block_sizes)) {
  const Int count = std::ssize(sizes);
  for (const Dim margin : cells)
    require(0 <= margin.most() && margin.most() <= kMaxElements, "a margin is out of range");
  require(count < rank && std::ssize(cells) == 2 * count,
          "its blocks and margins do not fit its input");
  check_type({DType::I32, sizes});
  margins = {.before = Dims(rank), .after = Dims(rank)};
  for (Int i = 0; i < count; ++i) {
    require(kBlockSizes.contains(sizes[i]), "a block size is out of range");
    margins.before[i + 1] = cells[2 * i];
    margins.after[i + 1] = cells[2 * i + 1];
    order.push_back(2 * i + 2);
  }
  order.push_back(0);
  for (Int dim = 1; dim < rank; ++dim) order.push_back(dim <= count ? 2 * dim - 1 : dim + count);
}

Expr depth_to_space(Expr x, Int block) {
  const auto [n, h, w, c] = extents_for_blocks(x, block);
  require(c % (block * block) == 0, "{} channels do not divide into blocks of {}x{}", c, block,
          block);
  const Int depth = c / block / block;
  return shuffle(x, {n, h, w, block, block, depth}, {0, 1, 3, 2, 4, 5},
                 {n, h * block, w * block, depth});
}

Expr space_to_depth(Expr x, Int block) {
  const auto [n, h, w, c] = extents_for_blocks(x, block);
  check_equal(
      x.graph(), h % block + w % block, 0,
      text("an image of {} does not divide into blocks of {}", to_string(Dims{h, w}), block));
  return shuffle(x, {n, h / block, block, w / block, block, c}, {0, 1, 3, 2, 4, 5},
                 {n, h / block, w / block, c * block * block});
}

Expr space_to_batch(Expr x, const BatchBlocks& blocks) {
  x = pad(x, blocks.margins);
  Dims merged = x.shape();
  for (std::size_t i = 0; i < blocks.sizes.size(); ++i) {
    const Dim extent = merged[i + 1];
    check_equal(x.graph(), extent % blocks.sizes[i], 0,
                text("an extent of {} does not divide into blocks of {}", to_string(extent),
                     blocks.sizes[i]));
    merged[i + 1] = extent / blocks.sizes[i];
  }
  Dims arranged = blocks.sizes;
  arranged.append_range(merged);
  merged[0] *= product(blocks.sizes);
  return shuffle(x, permuted(arranged, inverse_permutation(blocks.order)), blocks.order, merged);
}

Expr batch_to_space(Expr x, const BatchBlocks& blocks) {
  Dims merged = x.shape();
  merged[0] = merged[0] / product(blocks.sizes);
  Dims split = blocks.sizes;
  split.append_range(merged);
  for (std::size_t i = 0; i < blocks.sizes.size(); ++i) merged[i + 1] *= blocks.sizes[i];
  Slice crop{.start = blocks.margins.before, .step = Dims(merged.size(), 1), .shape = merged};
  for (std::size_t dim = 0; dim < merged.size(); ++dim)
    crop.shape[dim] = merged[dim] - crop.start[dim] - blocks.margins.after[dim];
  return slice(shuffle(x, split, inverse_permutation(blocks.order), merged), crop);
}

}  // namespace tfc
