#include "kernels/onednn/kernels.hpp"
#include "kernels/onednn/primitive.hpp"

namespace tfc::onednn {
namespace {

Primitive of_one_operand(const dnnl::primitive_desc_base& descriptor, const Step& step,
                         const Target& target) {
  constexpr double kCyclesPerVector = 20;
  const Operation& anchor = step.ops[0];
  return {.descriptor = descriptor,
          .arguments = {{DNNL_ARG_SRC, anchor.inputs[0]}, {DNNL_ARG_DST, anchor.outputs[0]}},
          .cycles = kCyclesPerVector * step.flops() / static_cast<double>(target.lanes())};
}

const Tensor& sole_operand(const Step& step) {
  const Operation& anchor = step.ops[0];
  expect(step.ops.size() == 1 && step.has_one_output() && step.is_all_float32() &&
         step.input(anchor, 0).layout == step.output(anchor).layout);
  return step.input(anchor, 0);
}

/// Only the logarithmic form; jit.normalization has the other.
Primitive describe_softmax(const Step& step, const Target& target) {
  const auto* op = step.ops[0].op.as<Softmax>();
  expect(op != nullptr && op->log && sole_operand(step).is_plain());
  const Descriptor rows = strided_descriptor(sole_operand(step));
  return of_one_operand(
      dnnl::softmax_forward::primitive_desc(engine(), dnnl::prop_kind::forward_inference,
                                            dnnl::algorithm::softmax_log, rows, rows,
                                            rows.get_ndims() - 1, thread_safe_attributes()),
      step, target);
}

Primitive describe_lrn(const Step& step, const Target& target) {
  const auto* op = step.ops[0].op.as<Lrn>();
  expect(op != nullptr);
  const Descriptor image = image_descriptor(sole_operand(step));
  const Int size = 2 * op->radius + 1;
  // oneDNN divides alpha by the window's size; TensorFlow does not.
  return of_one_operand(
      dnnl::lrn_forward::primitive_desc(engine(), dnnl::prop_kind::forward_inference,
                                        dnnl::algorithm::lrn_across_channels, image, image, size,
                                        op->alpha * static_cast<float>(size), op->beta, op->bias,
                                        thread_safe_attributes()),
      step, target);
}

}  // namespace

const Kernel kSoftmax = make_kernel<describe_softmax>("onednn.softmax");
const Kernel kLrn = make_kernel<describe_lrn>("onednn.lrn");

}  // namespace tfc::onednn
