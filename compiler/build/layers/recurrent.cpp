#include "compiler/build/layers/recurrent.hpp"

#include "compiler/build/control/loop_builder.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/scope/captures.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

/// The next output and, of an LSTM, its next cell state. `projected` is the input's share.
Exprs next_state(const RecurrentCell& cell, Captures& captures, Expr projected,
                 const Exprs& state) {
  using enum Function;
  const Expr recalled = make(MatMul{}, {state[0], captures.inside(cell.recurrent_weights)}) +
                        captures.inside(cell.recurrent_bias);
  const Dim units = state[0].shape()[1];
  const auto part = [&](Expr all, Int index) { return slice_along(all, 1, index * units, units); };
  const auto gate = [&](Function function, Int index) {
    return apply(function, {part(projected + recalled, index)});
  };
  if (cell.kind == CellKind::kLstm) {
    const Expr memory = gate(Sigmoid, 1) * state[1] + gate(Sigmoid, 0) * gate(Tanh, 2);
    return {gate(Sigmoid, 3) * apply(Tanh, {memory}), memory};
  }
  if (cell.kind != CellKind::kGru) return {gate(cell.kind == CellKind::kRelu ? Relu : Tanh, 0)};
  const Expr candidate = apply(Tanh, {part(projected, 2) + gate(Sigmoid, 0) * part(recalled, 2)});
  return {candidate + gate(Sigmoid, 1) * (state[0] - candidate)};
}

}  // namespace

Exprs run_over_sequence(Scope& outer, const RecurrentCell& cell, Expr x, Expr lengths,
                        const Exprs& first, bool is_backward) {
  Graph& graph = outer.graph();
  const Dim steps = x.shape()[0];
  const Expr projected = make(MatMul{}, {x, with_rank(cell.weights, 3)}) + cell.bias;
  const Expr has_steps = size_scalar(graph, is_positive(steps), DType::Bool);
  Exprs start = {size_scalar(graph, 0), filled(x, joined({steps}, first[0].shape()), 0)};
  start.append_range(first);

  LoopBuilder loop(outer, has_steps, start);
  loop.body().set_origin({.sources = graph.origin().sources});
  Scope scope(loop.body(), outer, true);
  Captures& captures = scope.captures();
  const Exprs carried = loop.begin(scope);
  const Expr done = carried[0];
  const Expr time = is_backward ? (steps - 1) - done : done;
  const Expr is_running = less(time, captures.inside(lengths));
  const Exprs state(carried.begin() + 2, carried.end());
  const Exprs next = next_state(cell, captures, gather(captures.inside(projected), time), state);
  const Expr goes_on = less(done + 1, steps);
  Exprs results = {done + 1, scatter(carried[1], 1, time, select(is_running, next[0], 0),
                                     {.update = Update::Replace})};
  for (std::size_t i = 0; i < next.size(); ++i)
    results.push_back(select(is_running, next[i], state[i]));
  loop.end(scope, goes_on, results);

  Exprs outputs;
  loop.add([&](const Exprs& last) { outputs.assign(last.begin() + 1, last.end()); });
  return outputs;
}

}  // namespace tfc
