// Convolutions and their gradients.

#include "compiler/frontends/tensorflow/lowering/convolution.hpp"

#include <algorithm>
#include <utility>

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/convolution.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tensorflow/lowering/fused_ops.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

struct ConvolutionKind {
  Int rank = 4;
  Grouping grouping = Grouping::kByDepth;
};
constexpr ConvolutionKind kPlanar;
constexpr ConvolutionKind kVolumetric{.rank = 5};
constexpr ConvolutionKind kDepthwise{.grouping = Grouping::kDepthwise};

/// The first 3-D gradients take a tensor where later ones take its shape.
enum class ShapeOperand : std::uint8_t { kSizes, kTensor };

/// What a convolution and its gradients have in common.
struct Geometry {
  SymbolicWindow window;
  /// The filter's shape with its groups as a dimension.
  Dims filter;

  Geometry(NodeContext& node, const DataFormat& format, const Dims& image, const Dims& stored,
           Grouping grouping) {
    check_type({DType::F32, stored});
    node.choice("filter_format", {"HWIO"});

    require(std::ssize(stored) == format.rank(), "its filter must have rank {}, not shape {}",
            format.rank(), to_string(stored));
    filter = grouped_filter(stored, image.back(), grouping);
    const Ints sizes = joined(joined({1}, {stored.begin(), stored.end() - 2}), {1}).fixed();
    window = format.window(node, image, sizes, format.list(node, "strides"),
                           format.list(node, "dilations", 1));
  }

  Expr as_result(const Dims& image, Expr gradient) const {
    return as_result_of(window, image[0], filter.end()[-2] * filter.back(), gradient);
  }
};

Exprs lower_convolution(NodeContext& node, ConvolutionKind kind) {
  const DataFormat format(node, kind.rank);
  return {format.out(
      convolve_as_node(node, format, format.in(node.input(0)), node.input(1), kind.grouping))};
}

Exprs lower_fused_convolution(NodeContext& node, ConvolutionKind kind) {
  require(
      node.attribute("padding_list").ints.empty(),
      "a padding_list is not supported; compile the graph as it was before Grappler's remapper");
  const DataFormat format(node, kind.rank);
  const Expr result =
      convolve_as_node(node, format, format.in(node.input(0)), node.input(1), kind.grouping);
  return {format.out(apply_fused_ops(node, result, [&](Expr x) { return format.in(x); }))};
}

/// A convolution of two or three dimensions, after any number of the batch's. The filter tells its
/// groups.
Exprs lower_general_convolution(NodeContext& node) {
  const Expr x = node.input(0);
  const Int rank = node.input(1).rank();
  const Int batch_dims = node.integer("batch_dims", 1);
  require(batch_dims >= 0 && batch_dims == x.rank() - rank + 1,
          "its input does not fit its filter and its batch_dims");
  const DataFormat format(node, rank);
  const Dims batch = dims_of(x, 0, batch_dims);
  const Expr images = reshape(x, joined({product(batch)}, dims_of(x, batch_dims)));
  const Expr result = format.out(convolve_as_node(node, format, format.in(images), node.input(1)));
  return {reshape(result, joined(batch, dims_of(result, 1)))};
}

/// What optimize_for_inference makes of a mirrored pad before a convolution. The paddings and the
/// filter are the inputs from `next` on.
Exprs convolve_mirrored(NodeContext& node, const DataFormat& format, Expr image, Int next) {
  image = pad(image, mirrored_padding_at(node, next, 4));
  return {format.out(convolve_as_node(node, format, image, node.input(next + 1)))};
}

Exprs lower_padded_convolution(NodeContext& node) {
  const DataFormat format(node, 4);
  return convolve_mirrored(node, format, format.in(node.input(0)), 1);
}

Exprs lower_resized_convolution(NodeContext& node) {
  const DataFormat format(node, 4);
  const Expr image = format.in(node.input(0));
  const Dims size = node.sizes(1);
  require(size.size() == 2, "it needs a height and a width");
  require(image.dtype() != DType::F64, "float64 is not supported here; cast to float32");
  const Resize op{
      .interpolation = Interpolation::Bilinear,
      .sampling = node.flag("resize_align_corners") ? Sampling::AlignCorners : Sampling::Asymmetric,
      .height = size[0],
      .width = size[1]};
  return convolve_mirrored(node, format, cast(make(op, {cast(image, DType::F32)}), image.dtype()),
                           2);
}

Dims shape_operand(NodeContext& node, Int index, ShapeOperand operand) {
  return operand == ShapeOperand::kTensor ? node.input(index).shape() : node.sizes(index);
}

Exprs lower_input_gradient(NodeContext& node, ConvolutionKind kind, ShapeOperand operand) {
  const DataFormat format(node, kind.rank);
  const Expr filter = node.input(1);
  const Expr gradient = format.in(node.input(2));
  Dims image = shape_operand(node, 0, operand);
  const bool is_only_spatial = image.size() == 2 && filter.rank() == 4;
  image = is_only_spatial ? Dims{gradient.shape()[0], image[0], image[1], filter.shape()[2]}
                          : format.in(image);
  if (filter.rank() == format.rank() && image.back().varies()) {
    // Only a fixed number of channels could say that there are groups.
    const Dim channels = filter.shape().end()[-2];
    check_equal(node.graph(), std::exchange(image.back(), channels), channels,
                text("its result must have the {} channels of its filter", channels));
  }
  check_type({filter.dtype(), image});
  check_equal(node.graph(), image[0], gradient.shape()[0],
              text("its result is to have batch size {}, but its input has {}", to_string(image[0]),
                   to_string(gradient.shape()[0])));

  const Geometry geometry(node, format, image, filter.shape(), kind.grouping);
  return {
      format.out(make(ConvolutionInputGradient{.window = geometry.window},
                      {geometry.as_result(image, gradient), reshape(filter, geometry.filter)}))};
}

Exprs lower_filter_gradient(NodeContext& node, ConvolutionKind kind, ShapeOperand operand) {
  const DataFormat format(node, kind.rank);
  const Expr image = format.in(node.input(0));
  const Dims filter = shape_operand(node, 1, operand);
  const Geometry geometry(node, format, image.shape(), filter, kind.grouping);
  const ConvolutionFilterGradient op{.window = geometry.window,
                                     .groups = geometry.filter.end()[-2].fixed()};
  return {reshape(make(op, {image, geometry.as_result(image.shape(), format.in(node.input(2)))}),
                  filter)};
}

Exprs lower_bias_gradient(NodeContext& node) {
  const Expr gradient = DataFormat(node, node.input(0).rank()).in(node.input(0));
  return {reshape(reduce_to_channels(gradient, Reduction::Sum), {gradient.shape().back()})};
}

}  // namespace

Expr convolve_as_node(NodeContext& node, const DataFormat& format, Expr image, Expr filter,
                      Grouping grouping, Sums sums) {
  const Geometry geometry(node, format, image.shape(), filter.shape(), grouping);
  return convolve(image, filter, geometry.filter, geometry.window, sums);
}

OpFamily convolution_ops() {
  std::vector<OpRow> rows = {
      {{"Conv2D"}, with(lower_convolution, kPlanar), {.ignored = "use_cudnn_on_gpu"}},
      {{"Conv3D"}, with(lower_convolution, kVolumetric)},
      {{"DepthwiseConv2dNative"}, with(lower_convolution, kDepthwise)},
      {{"_FusedConv2D"},
       with(lower_fused_convolution, kPlanar),
       {.ignored = "TArgs num_args num_host_args use_cudnn_on_gpu"}},
      {{"_FusedConv3D"}, with(lower_fused_convolution, kVolumetric), {.ignored = kFusedAttributes}},
      {{"_FusedDepthwiseConv2dNative"},
       with(lower_fused_convolution, kDepthwise),
       {.ignored = kFusedAttributes}},
      {{"Conv"}, lower_general_convolution, {.ignored = "groups"}},
      {{"FusedPadConv2D"}, lower_padded_convolution},
      {{"FusedResizeAndPadConv2D"}, lower_resized_convolution},
      {{"Conv2DBackpropInput"},
       with(lower_input_gradient, kPlanar, ShapeOperand::kSizes),
       {.ignored = "use_cudnn_on_gpu", .input_dtypes = "-"}},
      {{"Conv3DBackpropInput"},
       with(lower_input_gradient, kVolumetric, ShapeOperand::kTensor),
       {.input_dtypes = "-"}},
      {{"Conv3DBackpropInputV2"},
       with(lower_input_gradient, kVolumetric, ShapeOperand::kSizes),
       {.ignored = "Tshape", .input_dtypes = "-"}},
      {{"DepthwiseConv2dNativeBackpropInput"},
       with(lower_input_gradient, kDepthwise, ShapeOperand::kSizes),
       {.input_dtypes = "-"}},
      {{"Conv2DBackpropFilter"},
       with(lower_filter_gradient, kPlanar, ShapeOperand::kSizes),
       {.ignored = "use_cudnn_on_gpu", .input_dtypes = "-"}},
      {{"Conv3DBackpropFilter"},
       with(lower_filter_gradient, kVolumetric, ShapeOperand::kTensor),
       {.input_dtypes = "-"}},
      {{"Conv3DBackpropFilterV2"},
       with(lower_filter_gradient, kVolumetric, ShapeOperand::kSizes),
       {.input_dtypes = "-"}},
      {{"DepthwiseConv2dNativeBackpropFilter"},
       with(lower_filter_gradient, kDepthwise, ShapeOperand::kSizes),
       {.input_dtypes = "-"}},
      {{"BiasAddGrad"}, lower_bias_gradient, {.input_dtypes = "-"}},
  };
  return {
      .title = "Convolution", .rows = all_following_sizes(std::move(rows)), .input_dtypes = "T"};
}

}  // namespace tfc::tf
