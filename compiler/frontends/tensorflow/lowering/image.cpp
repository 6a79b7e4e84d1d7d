// Resizing, patches, and moving blocks between space, depth and batch.

#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/lowering/formulas.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

constexpr Interval kBlockSizes{.begin = 1, .end = Int{1} << 16};

Lowering resize(Interpolation interpolation) {
  return [interpolation](NodeContext& node) -> Exprs {
    const Ints size = node.sizes(1);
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

/// Splits dimensions, permutes them and merges them. The Copy is the op's own work, not a reorder.
Expr shuffle(Expr x, const Shape& split, const Ints& order, const Shape& merged) {
  return reshape(make(Copy{}, {transpose(reshape(x, split), order)}), merged);
}

Exprs lower_depth_and_space(NodeContext& node) {
  const DataFormat format(node, 4);
  const Expr x = format.in(node.input(0));
  const Int block = node.integer("block_size");
  require(kBlockSizes.contains(block), "block_size {} is out of range", block);
  const auto [n, h, w, c] =
      std::tuple<Size, Size, Size, Int>(x.shape()[0], x.shape()[1], x.shape()[2], x.shape()[3]);
  expect_fixed({c}, "the number of channels");
  const Ints order = {0, 1, 3, 2, 4, 5};
  if (node.op() == "DepthToSpace") {
    require(c % (block * block) == 0, "{} channels do not divide into blocks of {}x{}", c, block,
            block);
    const Int depth = c / block / block;
    return {format.out(
        shuffle(x, {n, h, w, block, block, depth}, order, {n, h * block, w * block, depth}))};
  }
  check_equal(
      node.graph(), h % block + w % block, 0,
      text("an image of {} does not divide into blocks of {}", to_string(Shape{h, w}), block));
  return {format.out(shuffle(x, {n, h / block, block, w / block, block, c}, order,
                             {n, h / block, w / block, c * block * block}))};
}

/// The blocks and the margins of SpaceToBatchND and BatchToSpaceND.
struct Blocks {
  Ints sizes;
  Pad margins;
  /// From [batch, extent, block, extent, block, ..., rest] to [blocks..., batch, extents..., rest].
  Ints order;

  explicit Blocks(NodeContext& node)
      : sizes(node.op().ends_with("ND") ? node.known_ints(1)
                                        : Ints(2, node.integer("block_size"))) {
    const Int rank = node.input(0).rank();
    const Int count = std::ssize(sizes);
    const Ints cells = node.sizes(node.op().ends_with("ND") ? 2 : 1);
    for (const Size margin : cells)
      require(0 <= margin.most() && margin.most() <= kMaxElements, "a margin is out of range");
    require(count < rank && std::ssize(cells) == 2 * count,
            "its blocks and margins do not fit its input");
    check_type({DType::I32, sizes});
    margins = {.before = Ints(rank), .after = Ints(rank)};
    for (Int i = 0; i < count; ++i) {
      require(kBlockSizes.contains(sizes[i]), "a block size is out of range");
      margins.before[i + 1] = cells[2 * i];
      margins.after[i + 1] = cells[2 * i + 1];
      order.push_back(2 * i + 2);
    }
    order.push_back(0);
    for (Int dim = 1; dim < rank; ++dim) order.push_back(dim <= count ? 2 * dim - 1 : dim + count);
  }
};

Exprs lower_space_to_batch(NodeContext& node) {
  const Blocks blocks(node);
  const Expr x = pad(node.input(0), blocks.margins);
  Shape merged = x.shape();
  for (std::size_t i = 0; i < blocks.sizes.size(); ++i) {
    const Size extent = merged[i + 1];
    check_equal(node.graph(), extent % blocks.sizes[i], 0,
                text("an extent of {} does not divide into blocks of {}", to_string(extent),
                     blocks.sizes[i]));
    merged[i + 1] = extent / blocks.sizes[i];
  }
  Shape arranged = blocks.sizes;
  arranged.append_range(merged);
  merged[0] = Size(merged[0]) * product(blocks.sizes);
  return {shuffle(x, permuted(arranged, inverse_permutation(blocks.order)), blocks.order, merged)};
}

Exprs lower_batch_to_space(NodeContext& node) {
  const Blocks blocks(node);
  Shape merged = node.input(0).shape();
  merged[0] = Size(merged[0]) / product(blocks.sizes);
  Shape split = blocks.sizes;
  split.append_range(merged);
  for (std::size_t i = 0; i < blocks.sizes.size(); ++i)
    merged[i + 1] = Size(merged[i + 1]) * blocks.sizes[i];
  Slice crop{.start = blocks.margins.before, .step = Ints(merged.size(), 1), .shape = merged};
  for (std::size_t dim = 0; dim < merged.size(); ++dim)
    crop.shape[dim] = Size(merged[dim]) - crop.start[dim] - blocks.margins.after[dim];
  return {slice(shuffle(node.input(0), split, inverse_permutation(blocks.order), merged), crop)};
}

/// The cells of each window, side by side in the channels, with zeros for padding. Each axis is
/// gathered in turn, the last first.
Expr patches(Expr x, const Window& window) {
  for (Int dim = std::ssize(window); dim > 0; --dim) {
    const WindowAxis& axis = window[dim - 1];
    check_unrolled(axis.size);
    const Expr padded = pad_along(x, dim, axis.pad_before, axis.pad_after);
    Exprs taps;
    for (Int tap = 0; tap < axis.size; ++tap)
      taps.push_back(slice_along(padded, dim, tap * axis.dilation, axis.output(), axis.stride));
    x = concat(taps, x.rank() - 1);
  }
  return x;
}

Exprs lower_patches(NodeContext& node) {
  const bool is_volume = node.op().contains("Volume");
  const DataFormat format(node, is_volume ? 5 : 4);
  Expr x = format.in(node.input(0));
  Window window = format.window(node, x.shape(), format.list(node, "ksizes"),
                                format.list(node, "strides"), format.list(node, "rates", 1));
  // In a volume, SAME also centres windows that leave cells over.
  const bool centres = is_volume && node.choice("padding", {"VALID", "SAME"}) == "SAME";
  for (Int dim = 1; centres && dim <= std::ssize(window); ++dim) {
    WindowAxis& axis = window[dim - 1];
    expect_fixed({axis.input}, "the size of its volume");
    const Int skipped = (axis.input - axis.source(axis.output() - 1, axis.size)) / 2;
    if (skipped <= 0 || axis.input == 0) continue;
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
  const Window window = format.window(node, x.shape(), {1, filter.shape()[0], filter.shape()[1], 1},
                                      format.list(node, "strides"), format.list(node, "rates"));
  const Int taps = filter.shape()[0] * filter.shape()[1];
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
  return {"Images", all_following_sizes({
                        {{"ResizeNearestNeighbor"}, resize(Interpolation::Nearest)},
                        {{"ResizeBilinear"}, resize(Interpolation::Bilinear)},
                        {{"ResizeBicubic"}, resize(Interpolation::Bicubic)},
                        {{"DepthToSpace", "SpaceToDepth"}, lower_depth_and_space},
                        {{"SpaceToBatch", "SpaceToBatchND"}, lower_space_to_batch},
                        {{"BatchToSpace", "BatchToSpaceND"}, lower_batch_to_space},
                        {{"ExtractImagePatches", "ExtractVolumePatches"}, lower_patches},
                        {{"Dilation2D"}, lower_dilation},
                    })};
}

}  // namespace tfc::tf
