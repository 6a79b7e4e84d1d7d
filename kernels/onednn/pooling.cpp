#include "kernels/onednn/kernels.hpp"
#include "kernels/onednn/primitive.hpp"

namespace tfc::onednn {
namespace {

constexpr double kCyclesPerTapVector = 2;

dnnl::pooling_forward::primitive_desc forward(PoolKind kind, const WindowDims& window,
                                              bool has_positions, const Tensor& image,
                                              const Tensor& pooled) {
  expect(image.type.dtype == DType::F32 && image.layout.blocks == pooled.layout.blocks);
  return {engine(),
          has_positions ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference,
          kind == PoolKind::Max ? dnnl::algorithm::pooling_max
                                : dnnl::algorithm::pooling_avg_exclude_padding,
          image_descriptor(image),
          image_descriptor(pooled),
          window.strides,
          window.sizes,
          window.dilations,
          window.before,
          window.after,
          thread_safe_attributes()};
}

double cycles_of(const WindowDims& window, const Tensor& pooled, const Target& target) {
  const Int channels = pooled.shape().back();
  const Int vectors = pooled.type.count() / channels * ceil_div(channels, target.lanes());
  return kCyclesPerTapVector * static_cast<double>(vectors * product(window.sizes));
}

/// The workspace of oneDNN's x86 max pooling is what the core ops call positions.
void bind_positions(Primitive& primitive, const Step& step, Int positions) {
  expect(primitive.descriptor.workspace_desc() == image_descriptor(step.tensors[positions]));
  primitive.arguments[DNNL_ARG_WORKSPACE] = positions;
}

Primitive describe_pool(const Step& step, const Target& target) {
  const Operation& anchor = step.ops[0];
  const auto* op = anchor.op.as<Pool>();
  expect(op != nullptr && step.ops.size() == 1);
  const WindowDims window(op->window.fixed());
  Primitive primitive{
      .descriptor =
          forward(op->kind, window, op->positions, step.input(anchor, 0), step.output(anchor)),
      .arguments = {{DNNL_ARG_SRC, anchor.inputs[0]}, {DNNL_ARG_DST, anchor.outputs[0]}},
      .cycles = cycles_of(window, step.output(anchor), target)};
  if (op->positions) bind_positions(primitive, step, anchor.outputs[1]);
  return primitive;
}

Primitive describe_gradient(const Step& step, const Target& target) {
  const Operation& anchor = step.ops[0];
  const auto* op = anchor.op.as<PoolGradient>();
  expect(op != nullptr && step.ops.size() == 1 && anchor.inputs.size() <= 2);
  const WindowDims window(op->window.fixed());
  const Tensor& pooled = step.input(anchor, 0);
  const auto hint = forward(op->kind, window, true, step.output(anchor), pooled);
  Primitive primitive{
      .descriptor = dnnl::pooling_backward::primitive_desc(
          engine(), hint.get_algorithm(), hint.src_desc(), hint.dst_desc(), window.strides,
          window.sizes, window.dilations, window.before, window.after, hint,
          thread_safe_attributes()),
      .arguments = {{DNNL_ARG_DIFF_DST, anchor.inputs[0]}, {DNNL_ARG_DIFF_SRC, anchor.outputs[0]}},
      .cycles = cycles_of(window, pooled, target)};
  if (op->kind == PoolKind::Max) bind_positions(primitive, step, anchor.inputs[1]);
  return primitive;
}

/// oneDNN's reduction is fast only over the last dimensions, so an image's mean is a pooling.
Primitive describe_reduce(const Step& step, const Target& target) {
  const Operation& anchor = step.ops[0];
  const auto* op = anchor.op.as<Reduce>();
  expect(op != nullptr && step.ops.size() == 1 && step.is_all_float32());
  const Tensor& operand = step.input(anchor, 0);
  const Tensor& result = step.output(anchor);
  const bool averages = op->reduction == Reduction::Mean;
  expect((averages || op->reduction == Reduction::Sum) &&
         operand.type.count() / result.type.count() <= kMostTerms);
  const Shape& shape = operand.shape();
  if (averages && shape.size() >= 4 && result.type.count() == shape.front() * shape.back() &&
      result.shape().front() == shape.front() && result.shape().back() == shape.back()) {
    Window whole;
    for (const Int extent : std::span(shape).subspan(1, shape.size() - 2))
      whole.push_back({.input = extent, .size = extent});
    return of_one_operand(forward(PoolKind::Average, WindowDims(whole), false, operand, result),
                          step, target);
  }
  expect(operand.is_plain() && result.is_plain() && !shape.empty());
  return of_one_operand(
      dnnl::reduction::primitive_desc(
          engine(), averages ? dnnl::algorithm::reduction_mean : dnnl::algorithm::reduction_sum,
          strided_descriptor(operand), strided_descriptor(result), 0, 0, thread_safe_attributes()),
      step, target);
}

}  // namespace

const Kernel kReduce = make_kernel<describe_reduce>("onednn.reduce");
const Kernel kPool = make_kernel<describe_pool>("onednn.pool");
const Kernel kPoolGradient = make_kernel<describe_gradient>("onednn.pool_gradient");

}  // namespace tfc::onednn
