// Pooling and its gradients.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

struct PoolForm {
  Int rank = 4;
  /// Whether the window's sizes and strides are the last two inputs, and not attributes.
  bool takes_window_inputs = false;
};
constexpr PoolForm kPlanarPool;
constexpr PoolForm kPlanarPoolV2{.takes_window_inputs = true};
constexpr PoolForm kVolumetricPool{.rank = 5};

enum class Derivative : std::uint8_t { kFirst, kSecond };

struct Pooling {
  DataFormat format;
  Ints sizes;
  Ints strides;

  Pooling(NodeContext& node, PoolForm form) : format(node, form.rank) {
    const bool takes_inputs = form.takes_window_inputs;
    sizes = takes_inputs ? format.in(node.known_ints(node.input_count() - 2)).fixed()
                         : format.list(node, "ksize");
    strides = takes_inputs ? format.in(node.known_ints(node.input_count() - 1)).fixed()
                           : format.list(node, "strides");
  }

  SymbolicWindow window(NodeContext& node, const Dims& image) const {
    return format.window(node, image, sizes, strides, Ints(sizes.size(), 1));
  }
};

Expr max_over_channels(NodeContext& node, const Pooling& pooling, Expr image) {
  node.ignore({"padding", "explicit_paddings"});
  expect_fixed({image.shape().back()}, "the number of channels");
  const Int size = pooling.sizes.back();
  require(
      pooling.sizes == Ints{1, 1, 1, size} && pooling.strides == pooling.sizes &&
          image.shape().back().is_multiple_of(size),
      "a window over channels must cover nothing else, equal its stride and divide the channels");
  const Dims pooled = {image.shape()[0], image.shape()[1], image.shape()[2],
                       image.shape()[3] / size};
  const Dims grouped = {pooled[0], pooled[1], pooled[2], pooled[3], size};
  return reshape(reduce(reshape(image, grouped), Reduction::Max, {image.rank()}), pooled);
}

Exprs lower_pool(NodeContext& node, PoolKind kind, PoolForm form) {
  const Pooling pooling(node, form);
  const Expr image = pooling.format.in(node.input(0));

  if (kind == PoolKind::Max && pooling.sizes.back() > 1)
    return {pooling.format.out(max_over_channels(node, pooling, image))};
  const Pool op{.kind = kind, .window = pooling.window(node, image.shape())};
  const bool is_half = image.dtype() == DType::F16 || image.dtype() == DType::BF16;
  if (kind != PoolKind::Max || op.window.size() != 2 || !is_half)
    return {pooling.format.out(make(op, {image}))};
  // A 2-D maximum starts from the least finite float32, which 16 bits would round to -inf.
  const Expr least = cast(finite_limit(image, false), DType::F32);
  const Expr pooled = maximum(make(op, {cast(image, DType::F32)}), least);
  return {pooling.format.out(cast(pooled, image.dtype()))};
}

/// Where each image starts in the flattened batch.
Expr image_offsets(Expr images) {
  return counting(images.graph(), images.shape()[0], 3) * product(dims_of(images, 1));
}

/// The second result indexes the flattened image.
Exprs lower_pool_with_argmax(NodeContext& node, PoolForm form) {
  const Pooling pooling(node, form);
  const Expr image = pooling.format.in(node.input(0));
  const SymbolicWindow window = pooling.window(node, image.shape());
  const Exprs pooled =
      add_op(Pool{.kind = PoolKind::Max, .window = window, .positions = true}, {image});
  const Expr tap = cast(pooled[1], DType::I64);
  const auto corners = [&](Int axis) {
    return counting(node.graph(), window[axis].output(), 2 - axis) * window[axis].stride -
           window[axis].pad_before;
  };
  const Dim width = image.shape()[2];
  const Dim channels = image.shape()[3];
  const Expr within_window = tap + tap / window[1].size * (width - window[1].size);
  Expr index = (within_window + (corners(0) * width + corners(1))) * channels +
               counting(node.graph(), channels);
  if (node.flag("include_batch_in_index")) index = index + image_offsets(image);
  return {pooled[0], cast(index, node.dtype("Targmax", DType::I64))};
}

/// The indices say all that the window does.
Exprs lower_gradient_with_argmax(NodeContext& node) {
  const Expr image = node.input(0);
  expect_rank(image, 4, "image");
  Expr index = cast(node.input(2), DType::I64);
  if (!node.flag("include_batch_in_index")) index = index + image_offsets(image);
  return {
      scatter(filled(image, image.shape(), 0), 4, index, node.input(1), {.update = Update::Add})};
}

Exprs lower_average_gradient(NodeContext& node, PoolForm form) {
  const Pooling pooling(node, form);
  const Dims image = pooling.format.in(node.sizes(0));
  const SymbolicWindow window = pooling.window(node, image);
  const Expr gradient =
      as_result_of(window, image[0], image.back(), pooling.format.in(node.input(1)));
  return {pooling.format.out(
      make(PoolGradient{.kind = PoolKind::Average, .window = window}, {gradient}))};
}

/// The inputs are the image, the pooled image and a gradient.
Exprs lower_max_gradient(NodeContext& node, PoolForm form, Derivative derivative) {
  const Pooling pooling(node, form);
  const DataFormat& format = pooling.format;
  const Expr image = format.in(node.input(0));
  const Expr gradient = format.in(node.input(2));
  const SymbolicWindow window = pooling.window(node, image.shape());
  const auto pooled = [&](Expr x) {
    return as_result_of(window, image.shape()[0], image.shape().back(), x);
  };
  const PoolGradient op{.kind = PoolKind::Max, .window = window};
  // In 3-D, TensorFlow gives the gradient to every tied cell; in 2-D, to the first.
  if (window.size() == 3)
    return {format.out(make(op, {pooled(gradient), image, pooled(format.in(node.input(1)))}))};
  const Expr positions =
      add_op(Pool{.kind = PoolKind::Max, .window = window, .positions = true}, {image})[1];
  if (derivative == Derivative::kFirst)
    return {format.out(make(op, {pooled(gradient), positions}))};
  const Expr cells = conformed(gradient, image.shape(), "its gradient does not fit its image");
  return {format.out(make(PoolSelect{.window = window}, {cells, positions}))};
}

}  // namespace

OpFamily pooling_ops() {
  std::vector<OpRow> rows = {
      {{"MaxPool"}, with(lower_pool, PoolKind::Max, kPlanarPool)},
      {{"MaxPoolV2"}, with(lower_pool, PoolKind::Max, kPlanarPoolV2)},
      {{"MaxPool3D"}, with(lower_pool, PoolKind::Max, kVolumetricPool)},
      {{"AvgPool"}, with(lower_pool, PoolKind::Average, kPlanarPool)},
      {{"AvgPool3D"}, with(lower_pool, PoolKind::Average, kVolumetricPool)},
      {{"MaxPoolWithArgmax"},
       with(lower_pool_with_argmax, kPlanarPool),
       {.outputs = "output argmax"}},
      {{"MaxPoolGradWithArgmax"},
       lower_gradient_with_argmax,
       {.ignored = "Targmax ksize padding strides", .input_dtypes = "-"}},
      {{"AvgPoolGrad"}, with(lower_average_gradient, kPlanarPool), {.input_dtypes = "-"}},
      {{"AvgPool3DGrad"}, with(lower_average_gradient, kVolumetricPool), {.input_dtypes = "-"}},
      {{"MaxPoolGrad"},
       with(lower_max_gradient, kPlanarPool, Derivative::kFirst),
       {.input_dtypes = "-"}},
      {{"MaxPoolGradV2"},
       with(lower_max_gradient, kPlanarPoolV2, Derivative::kFirst),
       {.input_dtypes = "-"}},
      {{"MaxPool3DGrad"},
       with(lower_max_gradient, kVolumetricPool, Derivative::kFirst),
       {.ignored = "TInput", .input_dtypes = "-"}},
      {{"MaxPoolGradGrad"},
       with(lower_max_gradient, kPlanarPool, Derivative::kSecond),
       {.input_dtypes = "-"}},
      {{"MaxPoolGradGradV2"},
       with(lower_max_gradient, kPlanarPoolV2, Derivative::kSecond),
       {.input_dtypes = "-"}},
  };
  return {.title = "Pooling", .rows = all_following_sizes(std::move(rows)), .input_dtypes = "T"};
}

}  // namespace tfc::tf
