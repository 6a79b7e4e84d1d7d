#include "kernels/onednn/primitive.hpp"

namespace tfc::onednn {
namespace {

using dnnl::algorithm;

bool is_per_channel(const Tensor& operand, const Tensor& result) {
  return operand.is_plain() && operand.type.count() == result.shape().back() &&
         operand.shape().back() == result.shape().back();
}

/// The ops of an epilogue between its sums becoming floats and its result being narrowed. oneDNN
/// does both by itself.
std::span<const Operation> ops_on_floats(const Step& step, const Stage& stage) {
  std::span ops = stage.epilogue;
  if (stage.anchor->op.sums() == Sums::Alike) {
    expect(step.is_all_float32());
    return ops;
  }
  // oneDNN passes even an int32 result through a float.
  if (step.output(*stage.anchor).type.dtype == DType::I32) {
    expect(!ops.empty() && ops[0].op.is(Function::Cast) && ops[0].inputs == stage.anchor->outputs &&
           step.output(ops[0]).type.dtype == DType::F32);
    ops = ops.subspan(1);
  }
  if (step.tensors[stage.result()].type.dtype == DType::F32) return ops;
  const Operation& last = stage.epilogue.back();
  const bool narrows = last.op.is(Function::Quantize) ||
                       (last.op.is(Function::Cast) && step.output(last).type.dtype == DType::BF16);
  expect(narrows && last.inputs == (&last - 1)->outputs);
  return ops.first(ops.size() - 1);
}

/// An epilogue of integer sums must give the bits that the generated kernels give, or the plan's
/// integers would depend on whether this back end is there.
void expect_same_bits(const Step& step, const Stage& stage) {
  using enum Function;
  // Each of these is one operation of IEEE 754. oneDNN approximates the others in its own way.
  constexpr std::array kExact = {Cast, Add, Mul, LeakyRelu, Abs, Square, Round};
  // These are exact too, but oneDNN turns a NaN into a number.
  constexpr std::array kClamps = {Relu, Relu6, Quantize};
  bool may_be_nan = false;
  for (const Operation& operation : stage.epilogue) {
    const Function function = operation.op.as<Elementwise>()->function;
    expect(std::ranges::contains(kExact, function) ||
           (std::ranges::contains(kClamps, function) && !may_be_nan));
    may_be_nan |= std::ranges::any_of(
        operation.inputs, [&](Int input) { return step.tensors[input].role == Role::kInput; });
  }
}

}  // namespace

Activation Activation::of(const Elementwise& op) {
  using enum Function;
  switch (op.function) {
    case Relu: return {dnnl::algorithm::eltwise_relu};
    case Relu6: return {dnnl::algorithm::eltwise_clip, 0, 6};
    case LeakyRelu: return {dnnl::algorithm::eltwise_relu, op.alpha};
    case Elu: return {dnnl::algorithm::eltwise_elu, 1};
    case Sigmoid: return {dnnl::algorithm::eltwise_logistic};
    case Tanh: return {dnnl::algorithm::eltwise_tanh};
    case Swish: return {dnnl::algorithm::eltwise_swish, 1};
    case HardSwish: return {dnnl::algorithm::eltwise_hardswish, 1.0F / 6, 0.5F};
    case Gelu: return {dnnl::algorithm::eltwise_gelu_erf};
    case GeluTanh: return {dnnl::algorithm::eltwise_gelu_tanh};
    case Abs: return {dnnl::algorithm::eltwise_abs};
    case Square: return {dnnl::algorithm::eltwise_square};
    case Sqrt: return {dnnl::algorithm::eltwise_sqrt};
    case Round: return {dnnl::algorithm::eltwise_round};
    default: throw Unsupported();
  }
}

PostOps::PostOps(const Step& step, const Stage& stage, Descriptor (*describe)(const Tensor&)) {
  const Tensor& result = step.tensors[stage.result()];
  expect(step.has_one_output() && result.type.rank() > 0 &&
         result.shape() == step.output(*stage.anchor).shape());
  if (step.output(*stage.anchor).type.dtype == DType::I32) expect_same_bits(step, stage);
  const std::span ops = ops_on_floats(step, stage);
  dnnl::post_ops chain;
  Int running = (ops.data() - 1)->outputs[0];
  for (const Operation& operation : ops) {
    expect(step.output(operation).type.dtype == DType::F32);
    const Elementwise& op = *operation.op.as<Elementwise>();
    const Int previous = std::exchange(running, operation.outputs[0]);
    if (operation.inputs.size() == 1) {
      expect(operation.inputs[0] == previous);
      const auto [kind, alpha, beta] = Activation::of(op);
      chain.append_eltwise(kind, alpha, beta);
      continue;
    }
    expect(op.function == Function::Add || op.function == Function::Mul);
    expect(operation.inputs[0] == previous || operation.inputs[1] == previous);
    const Int other = operation.inputs[operation.inputs[0] == previous ? 1 : 0];
    const Tensor& operand = step.tensors[other];
    expect(operand.role != Role::kInternal);
    const bool per_channel = is_per_channel(operand, result);
    const bool follows_product =
        &operation == stage.epilogue.data() && !stage.anchor->op.is<Elementwise>();
    if (follows_product && op.function == Function::Add && per_channel) {
      bias = stage.anchor->op.is<MatMul>()
                 ? describe(operand)
                 : strided_descriptor({.type = Type{DType::F32, {operand.type.count()}},
                                       .layout = Layout{.strides = {1}}});
      arguments[DNNL_ARG_BIAS] = other;
      continue;
    }
    expect(per_channel || operand.type.count() == 1 ||
           (operand.shape() == result.shape() && operand.layout == result.layout));
    arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(chain.len()) | DNNL_ARG_SRC_1] = other;
    chain.append_binary(
        op.function == Function::Add ? algorithm::binary_add : algorithm::binary_mul,
        describe(operand));
  }
  attributes.set_post_ops(chain);
}

}  // namespace tfc::onednn
