// Shapes, and the ops that move, pick, pad and resize.

#include <algorithm>
#include <cmath>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"
#include "compiler/frontends/tflite/ops/quantized_values.hpp"

namespace tfc::tflite {
namespace {

/// The shape is its second input, or in an old file an option, in which [0] stands for a scalar.
Exprs lower_reshape(OperatorContext& op) {
  if (op.has(1) && op.input(1).rank() == 1 && is_integer(op.input(1).dtype()))
    return op.call("Reshape", {op.input(0), op.input(1)});
  const Ints& shape = op.integers("new_shape");
  return op.call("Reshape", {op.input(0), integers(op.graph(), shape == Ints{0} ? Ints() : shape)});
}

Exprs lower_shape(OperatorContext& op) {
  return {integers(op.graph(), op.input(0).shape(), op.output_dtype())};
}

/// Parts that are quantized otherwise than the result are quantized again.
Exprs lower_concatenation(OperatorContext& op) {
  require(op.integer("activation") == 0, "LiteRT applies no activation here");
  const std::optional<Quantization>& wanted = op.output_tensor().quantization;
  Exprs parts = op.inputs();
  require(!parts.empty(), "it has no inputs");
  for (const Int index : iota(op.input_count())) {
    const std::optional<Quantization>& given = op.input_tensor(index).quantization;
    if (wanted && given && wanted->is_per_tensor() && given != wanted &&
        is_integer(parts[index].dtype()) && size_of(op.output_dtype()) <= 2)
      parts[index] = codes_of(quantized(op.real(index), op.output_dtype(), *wanted));
  }
  return {concat(parts, dimension_of(op.integer("axis"), parts[0].rank()))};
}

/// With no fill, a quantized tensor is padded with what stands for 0.
Exprs lower_pad(OperatorContext& op) {
  const Expr x = op.input(0);
  if (op.has(2)) return op.call("PadV2", {x, op.input(1), reshape(op.input(2), {})});
  const Tensor& output = op.output_tensor();
  const Int zero = output.quantization && is_integer(x.dtype()) ? code_of_zero(output) : 0;
  return op.call("PadV2", {x, op.input(1), scalar_like(x, static_cast<double>(zero))});
}

Exprs lower_mirror_pad(OperatorContext& op) {
  return op.call("MirrorPad", op.inputs(),
                 {{"mode", tf::of_string(op.integer("mode") == 0 ? "REFLECT" : "SYMMETRIC")}});
}

Exprs lower_dilation(OperatorContext& op) {
  const Expr x = op.input(0);
  Pad gaps{.before = Dims(x.rank()), .after = Dims(x.rank()), .interior = op.known_ints(1)};
  require(std::ssize(gaps.interior) == x.rank(), "it needs a dilation for each dimension");
  for (Int& cells : gaps.interior) --cells;
  return {pad(x, gaps, reshape(op.input(2), {}))};
}

/// With `offset`, the ends count from the beginnings.
Exprs lower_strided_slice(OperatorContext& op) {
  tf::Attributes masks = op.options();
  masks.erase("offset");
  const Expr end = op.flag("offset") ? op.input(1) + op.input(2) : op.input(2);
  return op.call("StridedSlice", {op.input(0), op.input(1), end, op.input(3)}, masks);
}

Exprs lower_gather(OperatorContext& op) {
  return op.call("GatherV2",
                 {op.input(0), op.input(1), size_scalar(op.graph(), op.integer("axis"))},
                 {{"batch_dims", tf::of_int(op.integer("batch_dims"))}});
}

/// Its inputs are the indices, and then the table, which it may dequantize.
Exprs lower_embedding_lookup(OperatorContext& op) {
  return {gather(is_float(op.output_dtype()) ? op.real(1) : op.input(1), op.input(0))};
}

/// TensorFlow refuses both options at once. LiteRT then rounds the centres of aligned pixels.
Exprs lower_nearest_resize(OperatorContext& op) {
  if (!op.flag("align_corners") || !op.flag("half_pixel_centers"))
    return op.call("ResizeNearestNeighbor", op.inputs(), op.options());
  Expr image = op.input(0);
  expect_rank(image, 4, "image");
  const Ints sizes = op.known_ints(1);
  require(sizes.size() == 2 && std::ranges::min(sizes) > 0, "it needs two positive sizes");
  for (const Int dim : {1, 2}) {
    const Int extent = image.shape()[dim].fixed();
    const Int size = sizes[dim - 1];
    check_table_size(size);
    const Int corner = size > 1 ? 1 : 0;
    const float step = static_cast<float>(extent - corner) / static_cast<float>(size - corner);
    Ints sources;
    for (const Int place : iota(size)) {
      const Int nearest = std::llround((static_cast<float>(place) + 0.5F) * step);
      sources.push_back(std::min(nearest, extent - 1));
    }
    image = gather(image, integers(op.graph(), sources), dim);
  }
  return {image};
}

}  // namespace

OpFamily movement_ops() {
  using enum Option::Kind;
  using enum Reading;
  const std::vector<Option> block = {{kInt, "block_size"}};
  constexpr Option kAligns{kBool, "align_corners"};
  constexpr Option kCentres{kBool, "half_pixel_centers"};
  std::vector<OpRow> rows = {
      {"SHAPE", lower_shape, {kIgnoredOption}, kIntegers},
      {"RANK", same_as("Rank"), {}, kIntegers},
      {"FILL", same_as("Fill"), {}, kIntegers},
      {"RANGE", same_as("Range"), {}, kIntegers},
      {"BROADCAST_ARGS", same_as("BroadcastArgs"), {}, kIntegers},
      {"SCATTER_ND", same_as("ScatterNd"), {}, kIntegers},
      {"MATRIX_DIAG", same_as("MatrixDiag"), {}, kIntegers},
      {"MATRIX_SET_DIAG", same_as("MatrixSetDiag"), {}, kIntegers},
      {"ONE_HOT", same_as("OneHot"), {{kInt, "axis"}}, kIntegers},
      {"SPARSE_TO_DENSE", same_as("SparseToDense"), {{kBool, "validate_indices"}}, kIntegers},
      {"RESHAPE", lower_reshape, {{kInts, "new_shape"}}, kCodes},
      {"SQUEEZE", same_as("Squeeze"), {{kInts, "squeeze_dims"}}, kCodes},
      {"EXPAND_DIMS", same_as("ExpandDims"), {}, kCodes},
      {"TRANSPOSE", same_as("Transpose"), {}, kCodes},
      {"BROADCAST_TO", same_as("BroadcastTo"), {}, kCodes},
      {"TILE", same_as("Tile"), {}, kCodes},
      {"SLICE", same_as("Slice"), {}, kCodes},
      {"REVERSE_V2", same_as("ReverseV2"), {}, kCodes},
      {"GATHER_ND", same_as("GatherNd"), {}, kCodes},
      {"DYNAMIC_UPDATE_SLICE", same_as("XlaDynamicUpdateSlice"), {}, kCodes},
      {"BATCH_TO_SPACE_ND", same_as("BatchToSpaceND"), {}, kCodes},
      // It pads with what stands for 0.
      {"SPACE_TO_BATCH_ND", same_as("SpaceToBatchND")},
      {"SPACE_TO_DEPTH", same_as("SpaceToDepth"), block, kCodes},
      {"DEPTH_TO_SPACE", same_as("DepthToSpace"), block, kCodes},
      {"CONCATENATION", lower_concatenation, {{kInt, "axis"}, kActivationOption}, kCodes},
      {"PACK", same_as("Pack"), {kIgnoredOption, {kInt, "axis"}}, kCodes},
      {"UNPACK", same_as("Unpack"), {{kInt, "num"}, {kInt, "axis"}}, kCodes},
      {"SPLIT", same_as("Split"), {{kInt, "num_split"}}, kCodes},
      {"SPLIT_V", same_as("SplitV"), {{kInt, "num_split"}}, kCodes},
      {"PAD", lower_pad, {}, kCodes},
      {"PADV2", lower_pad, {}, kCodes},
      {"MIRROR_PAD", lower_mirror_pad, {{kByte, "mode"}}, kCodes},
      {"DILATE", lower_dilation, {}, kCodes},
      {"STRIDED_SLICE",
       lower_strided_slice,
       {{kInt, "begin_mask"},
        {kInt, "end_mask"},
        {kInt, "ellipsis_mask"},
        {kInt, "new_axis_mask"},
        {kInt, "shrink_axis_mask"},
        {kBool, "offset"}},
       kCodes},
      {"REVERSE_SEQUENCE",
       same_as("ReverseSequence"),
       {{kInt, "seq_dim"}, {kInt, "batch_dim"}},
       kCodes},
      {"GATHER", lower_gather, {{kInt, "axis"}, {kInt, "batch_dims"}}, kCodes},
      {"EMBEDDING_LOOKUP", lower_embedding_lookup, {}, kCodes},
      // Its first two fields were the size, before that became an input.
      {"RESIZE_BILINEAR",
       same_as("ResizeBilinear"),
       {kIgnoredOption, kIgnoredOption, kAligns, kCentres}},
      {"RESIZE_NEAREST_NEIGHBOR", lower_nearest_resize, {kAligns, kCentres}, kCodes},
  };
  return {.title = "Shapes and movement", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
