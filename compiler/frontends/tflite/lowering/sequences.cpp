#include "compiler/frontends/tflite/lowering/sequences.hpp"

#include "compiler/build/control/loop_builder.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc::tflite {
namespace {

/// A loop's own steps take as long as a small cell does, so a short sequence does without one.
constexpr Int kMostUnrolledSteps = 64;

Exprs run_unrolled(const Cell& cell, Expr rows, Exprs state, bool is_backward) {
  const Int steps = rows.shape()[0].fixed();
  Exprs outputs(steps);
  for (const Int done : iota(steps)) {
    const Int time = is_backward ? steps - 1 - done : done;
    state = cell(without_dims(slice_along(rows, 0, time, 1), {0}), state, std::identity());
    outputs[time] = with_rank(state[0], 3);
  }
  state.insert(state.begin(), concat(outputs, 0));
  return state;
}

Exprs run_in_loop(Scope& outer, const Cell& cell, Expr rows, const Exprs& first, bool is_backward) {
  Graph& graph = outer.graph();
  const Dim steps = rows.shape()[0];
  Exprs start = {size_scalar(graph, 0), filled(rows, joined({steps}, first[0].shape()), 0)};
  start.append_range(first);
  LoopBuilder loop(outer, size_scalar(graph, is_positive(steps), DType::Bool), start);
  loop.body().set_origin({.sources = graph.origin().sources});
  Scope scope(loop.body(), outer, true);
  const Capture capture = [&](Expr outside) { return scope.captures().inside(outside); };

  const Exprs carried = loop.begin(scope);
  const Expr done = carried[0];
  const Expr time = is_backward ? (steps - 1) - done : done;
  const Exprs next =
      cell(gather(capture(rows), time), {carried.begin() + 2, carried.end()}, capture);
  Exprs results = {done + 1, scatter(carried[1], 1, time, next[0], {.update = Update::Replace})};
  results.append_range(next);
  loop.end(scope, less(done + 1, steps), results);

  Exprs outputs;
  loop.add([&](const Exprs& last) { outputs.assign(last.begin() + 1, last.end()); });
  return outputs;
}

}  // namespace

Exprs run_cell(Scope& outer, const Cell& cell, Expr rows, const Exprs& first, bool is_backward) {
  const Int steps = rows.shape()[0].as_fixed().value_or(0);
  return steps > 0 && steps <= kMostUnrolledSteps
             ? run_unrolled(cell, rows, first, is_backward)
             : run_in_loop(outer, cell, rows, first, is_backward);
}

}  // namespace tfc::tflite
