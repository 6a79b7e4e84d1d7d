// Recurrent layers that run over a sequence in a loop.
#pragma once

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

enum class CellKind : std::uint8_t {
  /// The gates are input, forget, candidate and output.
  kLstm,
  /// The gates are reset, update and candidate. The reset applies after the recurrent product.
  kGru,
  kTanh,
  kRelu,
};

/// One direction of one layer. Its matrices are [inputs, gates * units].
struct RecurrentCell {
  CellKind kind = CellKind::kLstm;
  Expr weights;
  Expr recurrent_weights;
  Expr bias;
  Expr recurrent_bias;
};

/// The outputs of all steps, and then the last state. `x` is [steps, batch, inputs]. Past its
/// length, a sequence keeps its state and gives zeros.
Exprs run_over_sequence(Scope& outer, const RecurrentCell& cell, Expr x, Expr lengths,
                        const Exprs& first, bool is_backward);

}  // namespace tfc
