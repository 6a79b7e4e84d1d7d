#include "kernels/onednn/kernels.hpp"
#include "kernels/onednn/primitive.hpp"

namespace tfc::onednn {
namespace {

const Tensor& sole_operand(const Step& step) {
  const Operation& anchor = step.ops[0];
  expect(step.ops.size() == 1 && step.has_one_output() && step.is_all_float32() &&
         step.input(anchor, 0).layout == step.output(anchor).layout);
  return step.input(anchor, 0);
}

Primitive describe_softmax(const Step& step, const Target& target) {
  const auto* op = step.ops[0].op.as<Softmax>();
  expect(op != nullptr && sole_operand(step).is_plain());
  expect(sole_operand(step).shape().back() <= kMostTerms);
  const Descriptor rows = strided_descriptor(sole_operand(step));
  Primitive primitive =
      of_one_operand(dnnl::softmax_forward::primitive_desc(
                         engine(), dnnl::prop_kind::forward_inference,
                         op->log ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate,
                         rows, rows, rows.get_ndims() - 1, thread_safe_attributes()),
                     step, target);
  constexpr Int kCyclesPerRow = 80;
  const Int row_count = sole_operand(step).type.count() / sole_operand(step).shape().back();
  primitive.cycles += static_cast<double>(kCyclesPerRow * row_count);
  return primitive;
}

Primitive describe_normalize(const Step& step, const Target& target) {
  const auto* op = step.ops[0].op.as<Normalize>();
  expect(op != nullptr && op->groups == 0 && !op->skips_mean && sole_operand(step).is_plain());
  const Int length = sole_operand(step).shape().back();
  expect(length <= kMostTerms);
  const Shape shape = {sole_operand(step).type.count() / length, length};
  const Descriptor rows =
      strided_descriptor({.type = Type{DType::F32, shape}, .layout = plain_layout(shape)});
  return of_one_operand(dnnl::layer_normalization_forward::primitive_desc(
                            engine(), dnnl::prop_kind::forward_inference, rows, rows, op->epsilon,
                            dnnl::normalization_flags::none, thread_safe_attributes()),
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
const Kernel kNormalize = make_kernel<describe_normalize>("onednn.normalize");
const Kernel kLrn = make_kernel<describe_lrn>("onednn.lrn");

}  // namespace tfc::onednn
