// Resizing, patches, and moving blocks between space, depth and batch.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/blocks.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class BlockShape : std::uint8_t { kSquare, kGeneral };

Lowering resize(Interpolation interpolation) {
  return [interpolation](NodeContext& node) -> Exprs {
    const Dims size = node.sizes(1);
    const bool aligns = node.flag("align_corners");
    const bool centres = node.flag("half_pixel_centers");
    require(size.size() == 2 && !(aligns && centres),
            "it needs two sizes, and not both align_corners and half_pixel_centers");
    const Sampling sampling = aligns    ? Sampling::AlignCorners
                              : centres ? Sampling::HalfPixel
                                        : Sampling::Asymmetric;
    const Expr image =
        interpolation == Interpolation::Nearest ? node.input(0) : cast(node.input(0), DType::F32);
    return {make(Resize{.interpolation = interpolation,
                        .sampling = sampling,
                        .height = size[0],
                        .width = size[1]},
                 {image})};
  };
}

Lowering with_depth_blocks(Expr (*move)(Expr, Int)) {
  return [move](NodeContext& node) -> Exprs {
    const DataFormat format(node, 4);
    const Expr x = format.in(node.input(0));
    return {format.out(move(x, node.integer("block_size")))};
  };
}

/// The side of a square block is an attribute, and a general shape is an input.
Exprs lower_batch_blocks(NodeContext& node, Expr (*move)(Expr, const BatchBlocks&),
                         BlockShape shape) {
  const bool is_general = shape == BlockShape::kGeneral;
  const Ints sizes = is_general ? node.known_ints(1) : Ints(2, node.integer("block_size"));
  const Expr x = node.input(0);
  return {move(x, BatchBlocks(sizes, node.sizes(is_general ? 2 : 1), x.rank()))};
}

Exprs lower_patches(NodeContext& node, Int rank) {
  const bool is_volume = rank == 5;
  const DataFormat format(node, rank);
  Expr x = format.in(node.input(0));
  SymbolicWindow window =
      format.window(node, x.shape(), format.list(node, "ksizes"), format.list(node, "strides"),
                    format.list(node, "rates", 1));
  // In a volume, SAME also centres windows that leave cells over.
  const bool centres = is_volume && node.choice("padding", {"VALID", "SAME"}) == "SAME";
  for (Int dim = 1; centres && dim <= std::ssize(window); ++dim) {
    SymbolicWindowAxis& axis = window[dim - 1];
    expect_fixed({axis.input}, "the size of its volume");
    const WindowAxis fixed = axis.fixed();
    const Int skipped = (fixed.input - fixed.source(fixed.output() - 1, fixed.size)) / 2;
    if (skipped <= 0 || fixed.input == 0) continue;
    axis.input -= skipped;
    x = slice_along(x, dim, skipped, axis.input);
  }
  return {format.out(patches(x, window))};
}

/// The greatest sum of a cell and its weight, in each window and channel.
Exprs lower_dilation(NodeContext& node) {
  const DataFormat format(node, 4);
  const Expr x = format.in(node.input(0));
  const Expr filter = node.input(1);
  expect_fixed(joined(filter.shape(), {x.shape()[3]}),
               "the shape of its filter or the number of channels");
  require(filter.rank() == 3 && filter.shape()[2] == x.shape()[3],
          "its filter does not fit its image");
  const SymbolicWindow window =
      format.window(node, x.shape(), {1, filter.shape()[0].fixed(), filter.shape()[1].fixed(), 1},
                    format.list(node, "strides"), format.list(node, "rates"));
  const Dim taps = filter.shape()[0] * filter.shape()[1];
  const auto cells = [&](Expr image) {
    const Expr all = patches(image, window);
    return reshape(all, joined(dims_of(all, 0, 3), {taps, image.shape()[3]}));
  };
  const Expr is_image = cells(
      broadcast_to(integers(node.graph(), {1}, DType::Bool), {1, x.shape()[1], x.shape()[2], 1}));
  const Expr sums = cells(x) + reshape(filter, {taps, x.shape()[3]});
  // TensorFlow starts from the least finite value, which neither NaN nor -inf replaces.
  const Expr least = finite_limit(x, false);
  const Expr counted = select(both(is_image, less(least, sums)), sums, least);
  return {format.out(without_dims(reduce(counted, Reduction::Max, {3}), {3}))};
}

}  // namespace

OpFamily image_ops() {
  std::vector<OpRow> rows = {
      {{"ResizeNearestNeighbor"}, resize(Interpolation::Nearest)},
      {{"ResizeBilinear"}, resize(Interpolation::Bilinear)},
      {{"ResizeBicubic"}, resize(Interpolation::Bicubic)},
      {{"DepthToSpace"}, with_depth_blocks(depth_to_space)},
      {{"SpaceToDepth"}, with_depth_blocks(space_to_depth)},
      {{"SpaceToBatch"},
       with(lower_batch_blocks, space_to_batch, BlockShape::kSquare),
       {.ignored = "Tpaddings"}},
      {{"SpaceToBatchND"},
       with(lower_batch_blocks, space_to_batch, BlockShape::kGeneral),
       {.ignored = "Tblock_shape Tpaddings"}},
      {{"BatchToSpace"},
       with(lower_batch_blocks, batch_to_space, BlockShape::kSquare),
       {.ignored = "Tidx"}},
      {{"BatchToSpaceND"},
       with(lower_batch_blocks, batch_to_space, BlockShape::kGeneral),
       {.ignored = "Tblock_shape Tcrops"}},
      {{"ExtractImagePatches"}, with(lower_patches, /*rank=*/4)},
      {{"ExtractVolumePatches"}, with(lower_patches, /*rank=*/5)},
      {{"Dilation2D"}, lower_dilation},
  };
  return {.title = "Images", .rows = all_following_sizes(std::move(rows)), .input_dtypes = "T"};
}

}  // namespace tfc::tf
