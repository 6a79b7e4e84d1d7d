#include "compiler/build/layers/cells.hpp"

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

Expr sigmoid(Expr x) { return apply(Function::Sigmoid, {x}); }

Expr hyperbolic_tangent(Expr x) { return apply(Function::Tanh, {x}); }

/// Part `index` of `gates`, which holds `count` of the shape of `state` side by side.
Expr gate(Expr gates, Int index, Int count, Expr state) {
  expect_rank(state, 2, "state");
  const Dim width = state.shape()[1];
  gates = conformed(gates, {state.shape()[0], count * width}, "its weights do not fit its state");
  return slice_along(gates, 1, index * width, width);
}

}  // namespace

Exprs LstmCell::step(Expr gates, Expr before) const {
  const auto peeking = [&](Int index, Int peephole, Expr state) {
    const Expr sum = gate(gates, index, 4, before);
    return peepholes.empty() ? sum : sum + state * per_channel(peepholes[peephole], state);
  };
  const Expr input = sigmoid(peeking(0, 0, before));
  const Expr forget = sigmoid(peeking(forgets_second ? 1 : 2, 1, before) + forget_bias);
  const Expr candidate = hyperbolic_tangent(gate(gates, forgets_second ? 2 : 1, 4, before));
  Expr state = candidate * input + before * forget;
  if (clip > 0) state = clamped(state, -clip, clip);
  const Expr output = sigmoid(peeking(3, 2, state));
  const Expr squashed = hyperbolic_tangent(state);
  return {input, state, forget, output, candidate, squashed, squashed * output};
}

Expr dense(Expr x, Expr weights, Expr bias) {
  const Expr products = make(MatMul{}, {x, weights});
  return products + per_channel(bias, products);
}

Exprs gru_step(Expr x, Expr before, Expr gate_weights, Expr gate_bias, Expr candidate_weights,
               Expr candidate_bias) {
  const Expr gates = sigmoid(dense(concat({x, before}, 1), gate_weights, gate_bias));
  const Expr reset = gate(gates, 0, 2, before);
  const Expr update = gate(gates, 1, 2, before);
  const Expr candidate = hyperbolic_tangent(
      gate(dense(concat({x, before * reset}, 1), candidate_weights, candidate_bias), 0, 1, before));
  return {reset, update, candidate, update * (before - candidate) + candidate};
}

}  // namespace tfc
