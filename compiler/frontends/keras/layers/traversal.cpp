// Runs a recurrent cell over a sequence, in a loop or unrolled. See cells.hpp.

#include <algorithm>
#include <ranges>

#include "compiler/build/control/loop_builder.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/cells.hpp"

namespace tfc::keras {
namespace {

/// Whether the output can differ from the first part of the state.
bool carries_output(const Traversal& traversal) { return traversal.mask.has_value(); }

/// One step. `before` and the result are the state, and then the output if that is carried. `at`
/// gives a sequence's values at this step.
Exprs advance(const Cell& cell, const Traversal& traversal, const Exprs& before,
              const Cell::Inside& inside, const std::function<Expr(Expr)>& at) {
  const Exprs state(before.begin(), before.begin() + cell.state_parts);
  Exprs next = cell.step(at(cell.projected), state, inside);
  for (const auto [part, old] : std::views::zip(next, state))
    require(part.shape() == old.shape(), "its activation changes the shape of its state");
  if (!traversal.mask) return next;
  const Expr counts = at(*traversal.mask);
  const Expr is_kept = reshape(counts, joined(counts.shape(), Dims(next[0].rank() - 1, 1)));
  const Expr output = select(
      is_kept, next[0], traversal.gives_zeros_if_masked ? scalar_like(next[0], 0) : before.back());
  for (const auto [part, old] : std::views::zip(next, state)) part = select(is_kept, part, old);
  next.push_back(output);
  return next;
}

Expr output_among(const Exprs& carried, const Traversal& traversal) {
  return carries_output(traversal) ? carried.back() : carried.front();
}

/// Both ways give the outputs of all steps if they are wanted, and leave the last in `carried`.
Expr run_unrolled(const Cell& cell, const Traversal& traversal, Exprs& carried) {
  const Int steps = cell.projected.shape()[0].fixed();
  Exprs outputs;
  for (const Int done : iota(steps)) {
    const Int time = traversal.is_backward ? steps - 1 - done : done;
    carried = advance(cell, traversal, carried, std::identity(), [time](Expr sequence) {
      return without_dims(slice_along(sequence, 0, time, 1), {0});
    });
    const Expr output = output_among(carried, traversal);
    outputs.push_back(with_rank(output, output.rank() + 1));
  }
  if (traversal.is_backward && traversal.keeps_order) std::ranges::reverse(outputs);
  return concat(outputs, 0);
}

Expr run_in_loop(Scope& outer, const Cell& cell, const Traversal& traversal, Exprs& carried) {
  Graph& graph = outer.graph();
  const Dim steps = cell.projected.shape()[0];
  const Int count = std::ssize(carried);
  Exprs start = carried;
  start.push_back(size_scalar(graph, 0, DType::I32));
  if (traversal.gives_all_steps)
    start.push_back(filled(carried[0], joined({steps}, cell.state_shape), 0));

  LoopBuilder loop(outer, size_scalar(graph, is_positive(steps), DType::Bool), start);
  loop.body().set_origin({.sources = graph.origin().sources});
  Scope scope(loop.body(), outer, true);
  const Exprs current = loop.begin(scope);
  const Expr done = current[count];
  const Expr time = traversal.is_backward ? (steps - 1) - done : done;
  const auto inside = [&](Expr outside) { return scope.captures().inside(outside); };
  Exprs next = advance(cell, traversal, {current.begin(), current.begin() + count}, inside,
                       [&](Expr sequence) { return gather(inside(sequence), time); });
  const Expr output = output_among(next, traversal);
  next.push_back(done + 1);
  if (traversal.gives_all_steps) {
    next.push_back(scatter(current.back(), 1, traversal.keeps_order ? time : done, output,
                           {.update = Update::Replace}));
  }
  loop.end(scope, less(next[count], steps), next);

  Expr outputs;
  loop.add([&](const Exprs& last) {
    carried.assign(last.begin(), last.begin() + count);
    outputs = last.back();
  });
  return outputs;
}

}  // namespace

Exprs run_cell(Scope& scope, const Cell& cell, const Exprs& first, const Traversal& traversal) {
  constexpr Int kMostUnrolled = 256;
  const Dim steps = cell.projected.shape()[0];
  Exprs carried = first;
  if (carries_output(traversal)) carried.push_back(filled(first[0], cell.state_shape, 0));
  const bool unrolls =
      !steps.is(0) && is_fixed_within(steps, traversal.is_unrolled ? kMostUnrolled : 1);
  const Expr all = unrolls ? run_unrolled(cell, traversal, carried)
                           : run_in_loop(scope, cell, traversal, carried);
  Exprs results = {traversal.gives_all_steps ? all : output_among(carried, traversal)};
  results.insert(results.end(), carried.begin(), carried.begin() + cell.state_parts);
  return results;
}

}  // namespace tfc::keras
