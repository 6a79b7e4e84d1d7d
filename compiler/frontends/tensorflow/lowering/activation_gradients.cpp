// The gradients of unary functions, as formulas.

#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "schema/functions.hpp"

namespace tfc::tf {
namespace {

/// For ops whose inputs are the gradient and then the activation's input or result.
Lowering gradient_first(Expr (*formula)(Expr dy, Expr x)) {
  return [formula](NodeContext& node) -> Exprs { return {formula(node.input(0), node.input(1))}; };
}

/// For ops whose inputs are the function's result and then the gradient.
Lowering result_first(Expr (*formula)(Expr dy, Expr y)) {
  return [formula](NodeContext& node) -> Exprs { return {formula(node.input(1), node.input(0))}; };
}

Expr relu(Expr dy, Expr x) { return dy * cast(less(0, x), dy.dtype()); }
Expr relu6(Expr dy, Expr x) { return dy * cast(both(less(0, x), less(x, 6)), dy.dtype()); }
Expr elu(Expr dy, Expr y) { return select(less(y, 0), (y + 1) * dy, dy); }
Expr selu(Expr dy, Expr y) {
  return select(less(y, 0), dy * (y + kSeluScale * kSeluAlpha), dy * kSeluScale);
}
Expr softplus(Expr dy, Expr x) { return dy * apply(Function::Sigmoid, {x}); }
Expr softsign(Expr dy, Expr x) {
  return dy / apply(Function::Square, {apply(Function::Abs, {x}) + 1});
}

Exprs lower_leaky_relu_gradient(NodeContext& node) {
  const Expr dy = node.input(0);
  return {select(less(0, node.input(1)), dy, dy * node.real("alpha", 0.2F))};
}

}  // namespace

OpFamily activation_gradient_ops() {
  std::vector<OpRow> rows = {
      {{"ReluGrad"}, gradient_first(relu)},
      {{"Relu6Grad"}, gradient_first(relu6)},
      {{"LeakyReluGrad"}, lower_leaky_relu_gradient},
      {{"EluGrad"}, gradient_first(elu)},
      {{"SeluGrad"}, gradient_first(selu)},
      {{"SoftplusGrad"}, gradient_first(softplus)},
      {{"SoftsignGrad"}, gradient_first(softsign)},
      {{"SigmoidGrad"}, result_first([](Expr dy, Expr y) { return dy * y * (1 - y); })},
      {{"TanhGrad"}, result_first([](Expr dy, Expr y) { return dy * (1 - y * y); })},
      {{"SqrtGrad"}, result_first([](Expr dy, Expr y) { return dy * 0.5 / y; })},
      {{"RsqrtGrad"}, result_first([](Expr dy, Expr y) { return dy * y * (y * y) * -0.5; })},
      {{"ReciprocalGrad", "InvGrad"}, result_first([](Expr dy, Expr y) { return -(dy * y * y); })},
  };
  return {.title = "Gradients of unary functions", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
