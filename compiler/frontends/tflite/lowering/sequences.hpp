// Runs a recurrent op's cell over the steps of a sequence.
#pragma once

#include "compiler/build/scope/scope.hpp"

namespace tfc::tflite {

/// Brings a value from before the sequence into the graph of a step.
using Capture = std::function<Expr(Expr)>;

/// The next state, from one step's row of the sequence. The first of the state is also the output.
using Cell = std::function<Exprs(Expr row, const Exprs& state, const Capture& capture)>;

/// The outputs of all steps, and then the last state. `rows` is [steps, batch, width].
Exprs run_cell(Scope& outer, const Cell& cell, Expr rows, const Exprs& first, bool is_backward);

}  // namespace tfc::tflite
