#include "kernels/onednn/kernels.hpp"
#include "kernels/onednn/primitive.hpp"

namespace tfc::onednn {
namespace {

Primitive describe_matmul(const Step& step, const Target& target) {
  const Stages stages(step);
  const Stage* stage = stages.only<MatMul>();
  expect(stage != nullptr);
  const Operation& anchor = *stage->anchor;
  const Tensor& right = step.input(anchor, 1);
  const Tensor& result = step.tensors[step.result()];
  expect(result.is_plain() && right.shape().end()[-2] <= kMostTerms);
  const bool packs = right.role == Role::kConstant;
  const Ints order = iota(right.type.rank());
  const PostOps post_ops(step, *stage, strided_descriptor);
  const dnnl::matmul::primitive_desc descriptor(
      engine(), strided_descriptor(step.input(anchor, 0)),
      packs ? open_descriptor(right, order) : strided_descriptor(right), post_ops.bias,
      strided_descriptor(result), post_ops.attributes);
  expect_right_sums(step, descriptor);
  Primitive primitive{.descriptor = descriptor,
                      .arguments = post_ops.arguments,
                      .cycles = product_cycles(step, result.shape().back(), descriptor, target)};
  primitive.arguments.insert({{DNNL_ARG_SRC, anchor.inputs[0]},
                              {DNNL_ARG_WEIGHTS, anchor.inputs[1]},
                              {DNNL_ARG_DST, step.result()}});
  if (packs) primitive.bind_weights(DNNL_ARG_WEIGHTS, step, anchor.inputs[1], order);
  return primitive;
}

}  // namespace

const Kernel kMatMul = make_kernel<describe_matmul>("onednn.matmul");

}  // namespace tfc::onednn
