// The cells of recurrent layers, and the loop that runs one over a sequence.
#pragma once

#include "compiler/build/scope/captures.hpp"
#include "compiler/frontends/keras/layers/layer_call.hpp"

namespace tfc::keras {

struct Cell {
  /// The input's share of the gates at all steps, as [steps, batch, ..., gates * units].
  Expr projected;
  /// Of each part of the state, the first of which is the output.
  Dims state_shape;
  Int state_parts = 1;
  /// The next state. `inside` gives a weight as a value of the graph that the step lies in.
  using Inside = std::function<Expr(Expr)>;
  std::function<Exprs(Expr projected, const Exprs& state, const Inside& inside)> step;
};

/// The cell that a recurrent layer or a cell's own layer describes. `x` is [steps, batch, ...],
/// with any channels last.
Cell cell_of(LayerCall& call, Expr x);

struct Traversal {
  bool is_backward = false;
  /// Whether a backward run stores each output at its input's step, and not in its own order.
  bool keeps_order = false;
  bool gives_all_steps = false;
  bool is_unrolled = false;
  /// [steps, batch]. A masked step keeps the state, and repeats the last output or gives zeros.
  std::optional<Expr> mask;
  bool gives_zeros_if_masked = false;
};

/// The output, and then the last state.
Exprs run_cell(Scope& scope, const Cell& cell, const Exprs& first, const Traversal& traversal);

}  // namespace tfc::keras
