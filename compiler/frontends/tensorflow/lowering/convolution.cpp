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

/// What a convolution and its gradients have in common.
struct Geometry {
  Window window;
  /// The filter's shape with its groups as a dimension.
  Shape filter;

  Geometry(NodeContext& node, const DataFormat& format, const Shape& image, const Shape& stored) {
    check_type({DType::F32, stored});
    node.ignore({"use_cudnn_on_gpu"});
    node.choice("filter_format", {"HWIO"});
    require(
        !node.op().starts_with("_Fused") || node.attribute("padding_list").ints.empty(),
        "a padding_list is not supported; compile the graph as it was before Grappler's remapper");
    require(std::ssize(stored) == format.rank(), "its filter must have rank {}, not shape {}",
            format.rank(), to_string(stored));
    filter =
        grouped_filter(stored, image.back(),
                       node.op().contains("Depthwise") ? Grouping::kDepthwise : Grouping::kByDepth);
    const Ints sizes = joined(joined({1}, {stored.begin(), stored.end() - 2}), {1});
    window = format.window(node, image, sizes, format.list(node, "strides"),
                           format.list(node, "dilations", 1));
  }

  Expr as_result(const Shape& image, Expr gradient) const {
    return as_result_of(window, image[0], filter.end()[-2] * filter.back(), gradient);
  }
};

Exprs lower_convolution(NodeContext& node) {
  const DataFormat format(node, spatial_rank(node) + 2);
  const Expr result = convolve_as_node(node, format, format.in(node.input(0)), node.input(1));
  if (!node.op().starts_with("_Fused")) return {format.out(result)};
  return {format.out(apply_fused_ops(node, result, [&](Expr x) { return format.in(x); }))};
}

/// Of two or three dimensions, after any number of the batch's. The filter tells its groups.
Exprs lower_general_convolution(NodeContext& node) {
  node.ignore({"groups"});
  const Expr x = node.input(0);
  const Int rank = node.input(1).rank();
  const Int batch_dims = node.integer("batch_dims", 1);
  require(batch_dims >= 0 && batch_dims == x.rank() - rank + 1,
          "its input does not fit its filter and its batch_dims");
  const DataFormat format(node, rank);
  const Shape batch = dims_of(x, 0, batch_dims);
  const Expr images = reshape(x, joined({product(batch)}, dims_of(x, batch_dims)));
  const Expr result = format.out(convolve_as_node(node, format, format.in(images), node.input(1)));
  return {reshape(result, joined(batch, dims_of(result, 1)))};
}

/// What optimize_for_inference makes of a mirrored pad, and perhaps a resize, before a convolution.
Exprs lower_padded_convolution(NodeContext& node) {
  const DataFormat format(node, 4);
  Expr image = format.in(node.input(0));
  Int next = 1;
  if (node.op().contains("Resize")) {
    const Ints size = node.sizes(next++);
    require(size.size() == 2, "it needs a height and a width");
    require(image.dtype() != DType::F64, "float64 is not supported here; cast to float32");
    const Resize op{.interpolation = Interpolation::Bilinear,
                    .sampling = node.flag("resize_align_corners") ? Sampling::AlignCorners
                                                                  : Sampling::Asymmetric,
                    .height = size[0],
                    .width = size[1]};
    image = cast(make(op, {cast(image, DType::F32)}), image.dtype());
  }
  image = pad(image, padding_at(node, next, 4));
  return {format.out(convolve_as_node(node, format, image, node.input(next + 1)))};
}

/// The first 3-D gradients take a tensor where later ones take its shape.
Shape shape_operand(NodeContext& node, Int index) {
  return node.op().starts_with("Conv3D") && !node.op().ends_with("V2") ? node.input(index).shape()
                                                                       : node.sizes(index);
}

Exprs lower_input_gradient(NodeContext& node) {
  const DataFormat format(node, spatial_rank(node) + 2);
  const Expr filter = node.input(1);
  const Expr gradient = format.in(node.input(2));
  Shape image = shape_operand(node, 0);
  const bool is_only_spatial = image.size() == 2 && filter.rank() == 4;
  image = is_only_spatial ? Shape{gradient.shape()[0], image[0], image[1], filter.shape()[2]}
                          : format.in(image);
  check_type({filter.dtype(), image});
  check_equal(node.graph(), image[0], gradient.shape()[0],
              text("its result is to have batch size {}, but its input has {}",
                   to_string(Size(image[0])), to_string(Size(gradient.shape()[0]))));

  const Geometry geometry(node, format, image, filter.shape());
  return {
      format.out(make(ConvolutionInputGradient{.window = geometry.window},
                      {geometry.as_result(image, gradient), reshape(filter, geometry.filter)}))};
}

Exprs lower_filter_gradient(NodeContext& node) {
  const DataFormat format(node, spatial_rank(node) + 2);
  const Expr image = format.in(node.input(0));
  const Shape filter = shape_operand(node, 1);
  const Geometry geometry(node, format, image.shape(), filter);
  const ConvolutionFilterGradient op{.window = geometry.window,
                                     .groups = geometry.filter.end()[-2]};
  return {reshape(make(op, {image, geometry.as_result(image.shape(), format.in(node.input(2)))}),
                  filter)};
}

Exprs lower_bias_gradient(NodeContext& node) {
  const Expr gradient = DataFormat(node, node.input(0).rank()).in(node.input(0));
  return {reshape(reduce_to_channels(gradient, Reduction::Sum), {gradient.shape().back()})};
}

}  // namespace

Expr convolve_as_node(NodeContext& node, const DataFormat& format, Expr image, Expr filter,
                      Sums sums) {
  const Geometry geometry(node, format, image.shape(), filter.shape());
  return convolve(image, filter, geometry.filter, geometry.window, sums);
}

OpFamily convolution_ops() {
  return {"Convolution",
          all_following_sizes({
              {{"Conv2D", "Conv3D", "DepthwiseConv2dNative", "_FusedConv2D", "_FusedConv3D",
                "_FusedDepthwiseConv2dNative"},
               lower_convolution},
              {{"Conv"}, lower_general_convolution},
              {{"FusedPadConv2D", "FusedResizeAndPadConv2D"}, lower_padded_convolution},
              {{"Conv2DBackpropInput", "Conv3DBackpropInput", "Conv3DBackpropInputV2",
                "DepthwiseConv2dNativeBackpropInput"},
               lower_input_gradient},
              {{"Conv2DBackpropFilter", "Conv3DBackpropFilter", "Conv3DBackpropFilterV2",
                "DepthwiseConv2dNativeBackpropFilter"},
               lower_filter_gradient},
              {{"BiasAddGrad"}, lower_bias_gradient},
          })};
}

}  // namespace tfc::tf
