// An activation alone, or an arithmetic op with post-ops.

#include "kernels/onednn/kernels.hpp"
#include "kernels/onednn/primitive.hpp"

namespace tfc::onednn {
namespace {

/// oneDNN broadcasts fastest along what it takes for an image's channels.
Descriptor any_descriptor(const Tensor& tensor) {
  const bool is_image = tensor.type.rank() == 4 || tensor.type.rank() == 5;
  expect(tensor.type.rank() > 0 && (is_image || tensor.is_plain()));
  return is_image ? image_descriptor(tensor) : strided_descriptor(tensor);
}

dnnl::algorithm arithmetic_of(Function function) {
  switch (function) {
    case Function::Add: return dnnl::algorithm::binary_add;
    case Function::Sub: return dnnl::algorithm::binary_sub;
    case Function::Mul: return dnnl::algorithm::binary_mul;
    case Function::Div: return dnnl::algorithm::binary_div;
    default: throw Unsupported();
  }
}

Primitive describe_activation(const Step& step, const Target& target) {
  const Operation& operation = step.ops[0];
  const Tensor& result = step.output(operation);
  expect(step.ops.size() == 1 && step.input(operation, 0).layout == result.layout);
  const auto [algorithm, alpha, beta] = Activation::of(*operation.op.as<Elementwise>());
  return of_one_operand(
      dnnl::eltwise_forward::primitive_desc(engine(), dnnl::prop_kind::forward_inference, algorithm,
                                            any_descriptor(result), any_descriptor(result), alpha,
                                            beta, thread_safe_attributes()),
      step, target);
}

Primitive describe_arithmetic(const Step& step, const Target& target) {
  const Operation& first = step.ops[0];
  const Tensor& result = step.tensors[step.result()];
  // Only the second operand may broadcast.
  Ints operands = first.inputs;
  if (step.tensors[operands[0]].type != result.type &&
      (first.op.is(Function::Add) || first.op.is(Function::Mul)))
    std::swap(operands[0], operands[1]);
  expect(step.tensors[operands[0]].type == result.type &&
         step.tensors[operands[0]].layout == result.layout);
  const PostOps post_ops(step, {.anchor = &first, .epilogue = std::span(step.ops).subspan(1)},
                         any_descriptor);
  Primitive primitive = of_one_operand(
      dnnl::binary::primitive_desc(
          engine(), arithmetic_of(first.op.as<Elementwise>()->function), any_descriptor(result),
          any_descriptor(step.tensors[operands[1]]), any_descriptor(result), post_ops.attributes),
      step, target);
  primitive.arguments[DNNL_ARG_SRC_0] = operands[0];
  primitive.arguments[DNNL_ARG_SRC_1] = operands[1];
  primitive.arguments.insert_range(post_ops.arguments);
  return primitive;
}

Primitive describe_elementwise(const Step& step, const Target& target) {
  expect(Stages(step).stages.empty() && step.has_one_output() && step.is_all_float32());
  const std::size_t arity = step.ops[0].inputs.size();
  expect(arity <= 2);
  return (arity == 1 ? describe_activation : describe_arithmetic)(step, target);
}

}  // namespace

const Kernel kElementwise = make_kernel<describe_elementwise>("onednn.elementwise");

}  // namespace tfc::onednn
