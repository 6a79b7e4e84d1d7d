// Single steps of recurrent cells, which also give the values of their gates.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

struct LstmCell {
  /// Places among the results of `step`.
  static constexpr Int kState = 1;
  static constexpr Int kOutput = 6;

  /// Whether the gates are input, forget, candidate, output. Else the candidate comes second.
  bool forgets_second = true;
  float forget_bias = 0;
  /// The bound on the state's magnitude, if it is positive.
  float clip = 0;
  /// None, or those of the input, the forget and the output gate.
  Exprs peepholes;

  /// The input gate, the state, the forget gate, the output gate, the candidate, the tanh of the
  /// state, and the output. `gates` are the four sums side by side, and `before` is the last state.
  Exprs step(Expr gates, Expr before) const;
};

/// A matrix product plus a bias.
Expr dense(Expr x, Expr weights, Expr bias);
/// The reset gate, the update gate, the candidate and the output. The reset applies before the
/// product.
Exprs gru_step(Expr x, Expr before, Expr gate_weights, Expr gate_bias, Expr candidate_weights,
               Expr candidate_bias);

}  // namespace tfc
