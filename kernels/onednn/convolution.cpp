// Convolution and its two gradients.

#include "kernels/onednn/kernels.hpp"
#include "kernels/onednn/primitive.hpp"

namespace tfc::onednn {
namespace {

constexpr auto kDirect = dnnl::algorithm::convolution_direct;

/// The three tensors of a convolution, whichever of them is computed.
struct Geometry {
  Descriptor image;
  Descriptor filter;
  Descriptor result;
  WindowDims window;

  Geometry(const Window& axes, const Tensor& before, const Tensor& weights, const Tensor& after)
      : image(image_descriptor(before)),
        filter(open_descriptor(weights, filter_order(weights))),
        result(image_descriptor(after)),
        window(axes) {
    expect(before.layout.is_blocked() == after.layout.is_blocked());
  }

  dnnl::convolution_forward::primitive_desc forward(dnnl::prop_kind kind, const Descriptor& bias,
                                                    const dnnl::primitive_attr& attributes) const {
    return {engine(), kind,           kDirect,          image,         filter,       bias,
            result,   window.strides, window.dilations, window.before, window.after, attributes};
  }
  /// The gradients' descriptors ask for one of the forward pass.
  auto hint() const {
    return forward(dnnl::prop_kind::forward_training, {}, thread_safe_attributes());
  }
};

/// Vectors run along the groups of a depthwise filter, else along a group's outputs.
Int vector_channels(const Tensor& filter) {
  const auto last = filter.shape().end();
  return last[-1] == 1 && last[-3] == 1 ? last[-2] : last[-1];
}

/// oneDNN's generator of depthwise code never returns for some wide filters in int8 and bf16, from
/// 15 taps on with AVX-512.
bool may_hang(const Operation& convolution, const dnnl::primitive_desc& descriptor) {
  constexpr Int kMostSafeTaps = 7;
  return std::string_view(descriptor.impl_info_str()).starts_with("brdgmm") &&
         convolution.op.sums() != Sums::Alike &&
         convolution.op.as<Convolution>()->window.back().size > kMostSafeTaps;
}

Primitive describe_convolution(const Step& step, const Target& target) {
  const Stages stages(step);
  const Stage* stage = stages.only<Convolution>();
  // oneDNN has no masks for filters.
  expect(stage != nullptr && stage->anchor->inputs.size() == 2);
  const Operation& anchor = *stage->anchor;
  const Tensor& filter = step.input(anchor, 1);
  const Geometry geometry(anchor.op.as<Convolution>()->window.fixed(), step.input(anchor, 0),
                          filter, step.tensors[step.result()]);
  const PostOps post_ops(step, *stage, image_descriptor);
  const auto descriptor =
      geometry.forward(dnnl::prop_kind::forward_inference, post_ops.bias, post_ops.attributes);
  expect_right_sums(step, descriptor);
  expect(!may_hang(anchor, descriptor));
  Primitive primitive{.descriptor = descriptor,
                      .arguments = post_ops.arguments,
                      .cycles = product_cycles(step, vector_channels(filter), descriptor, target)};
  primitive.arguments.insert({{DNNL_ARG_SRC, anchor.inputs[0]}, {DNNL_ARG_DST, step.result()}});
  primitive.bind_weights(DNNL_ARG_WEIGHTS, step, anchor.inputs[1], filter_order(filter));
  return primitive;
}

Primitive describe_input_gradient(const Step& step, const Target& target) {
  const Operation& anchor = step.ops[0];
  const auto* op = anchor.op.as<ConvolutionInputGradient>();
  expect(op != nullptr && step.ops.size() == 1 && step.is_all_float32());
  const Tensor& filter = step.input(anchor, 1);
  const Geometry geometry(op->window.fixed(), step.output(anchor), filter, step.input(anchor, 0));
  const WindowDims& window = geometry.window;
  // The time that oneDNN takes to describe this primitive grows with the square of a stride.
  constexpr Int kLongestStride = 1024;
  expect(std::ranges::max(window.strides) <= kLongestStride);
  const dnnl::convolution_backward_data::primitive_desc descriptor(
      engine(), kDirect, geometry.image, geometry.filter, geometry.result, window.strides,
      window.dilations, window.before, window.after, geometry.hint(), thread_safe_attributes());
  Primitive primitive{
      .descriptor = descriptor,
      .arguments = {{DNNL_ARG_DIFF_DST, anchor.inputs[0]}, {DNNL_ARG_DIFF_SRC, step.result()}},
      .cycles = product_cycles(step, step.output(anchor).shape().back(), descriptor, target)};
  primitive.bind_weights(DNNL_ARG_WEIGHTS, step, anchor.inputs[1], filter_order(filter));
  return primitive;
}

/// Whether `operation` sums tensor `gradient` over all but its channels.
bool is_bias_gradient(const Step& step, const Operation& operation, Int gradient) {
  const auto* reduce = operation.op.as<Reduce>();
  if (reduce == nullptr || reduce->reduction != Reduction::Sum || operation.inputs[0] != gradient)
    return false;
  const Tensor& sums = step.output(operation);
  const Int channels = step.tensors[gradient].shape().back();
  return sums.role == Role::kOutput && sums.is_plain() && sums.type.count() == channels &&
         sums.shape().back() == channels;
}

Primitive describe_filter_gradient(const Step& step, const Target& target) {
  const Operation& anchor = step.ops[0];
  const auto* op = anchor.op.as<ConvolutionFilterGradient>();
  expect(op != nullptr && step.ops.size() <= 2 && step.is_all_float32());
  const Tensor& filter = step.output(anchor);
  const bool has_bias = step.ops.size() == 2;
  expect(filter.role == Role::kOutput &&
         (!has_bias || is_bias_gradient(step, step.ops[1], anchor.inputs[1])));
  const Descriptor bias =
      has_bias ? Descriptor({step.output(step.ops[1]).type.count()}, dnnl::memory::data_type::f32,
                            dnnl::memory::format_tag::a)
               : Descriptor();
  const Geometry geometry(op->window.fixed(), step.input(anchor, 0), filter, step.input(anchor, 1));
  const WindowDims& window = geometry.window;
  const auto hint = geometry.hint();  // next_impl still reads it.
  dnnl::convolution_backward_weights::primitive_desc descriptor(
      engine(), kDirect, geometry.image, geometry.filter, bias, geometry.result, window.strides,
      window.dilations, window.before, window.after, hint, thread_safe_attributes());
  // With strides on plain channels, oneDNN's 1x1 code can overrun its scratchpad.
  const bool avoids_1x1 =
      std::ranges::max(window.strides) > 1 && !step.input(anchor, 0).layout.is_blocked();
  while (avoids_1x1 && std::string_view(descriptor.impl_info_str()).contains("1x1"))
    expect(descriptor.next_impl());
  Primitive primitive{
      .descriptor = descriptor,
      .arguments = {{DNNL_ARG_SRC, anchor.inputs[0]}, {DNNL_ARG_DIFF_DST, anchor.inputs[1]}},
      .cycles = product_cycles(step, vector_channels(filter), descriptor, target)};
  if (has_bias) primitive.arguments[DNNL_ARG_DIFF_BIAS] = step.result();
  primitive.bind_weights(DNNL_ARG_DIFF_WEIGHTS, step, anchor.outputs[0], filter_order(filter));
  return primitive;
}

}  // namespace

const Kernel kConvolution = make_kernel<describe_convolution>("onednn.convolution");
const Kernel kInputGradient = make_kernel<describe_input_gradient>("onednn.input_gradient");
const Kernel kFilterGradient = make_kernel<describe_filter_gradient>("onednn.filter_gradient");

}  // namespace tfc::onednn
