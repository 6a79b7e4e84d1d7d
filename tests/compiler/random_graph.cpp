#include "tests/compiler/random_graph.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"
#include "tests/compiler/random_ops.hpp"

namespace tfc::test {
namespace {

constexpr Int kMostElements = 6000;
constexpr Int kMostDepth = 2;

/// Strings ops together, and adds what spans several: shared memory, variables, branches and loops.
class RandomGraph : RandomOps {
 public:
  RandomGraph(TestGraph& g, bool only_moves) : RandomOps(g), only_moves_(only_moves) {}

  void build() {
    Shape shape = {between(1, 2), between(1, 9), between(1, 9), between(1, 35)};
    if (chance(6)) shape.insert(shape.begin() + 1, between(1, 3));
    if (only_moves_) shape = {between(1, 4), between(1, 4), between(1, 4)};
    values_ = {g().input(shape)};
    grow(between(3, 14));
    for (const Expr variable : variables_) {
      if (chance(8)) continue;
      g().assign(variable, chance(3) ? with_rows_replaced(variable)
                                     : rearranged(chance(2) ? variables_ : values_,
                                                  variable.shape().fixed()));
    }
    Exprs outputs;
    for (const Expr value : values_) {
      if (value == values_.back() || value.value().readers.empty() || chance(8))
        outputs.push_back(value);
    }
    g().add_outputs(outputs);
  }

 private:
  using Move = Expr (RandomGraph::*)(Expr);

  /// Adds values until there are `wanted`.
  void grow(Int wanted) {
    static constexpr auto kMoves = std::to_array<Move>(
        {&RandomGraph::unary,       &RandomGraph::binary,      &RandomGraph::binary,
         &RandomGraph::jumping,     &RandomGraph::convolution, &RandomGraph::convolution,
         &RandomGraph::convolution, &RandomGraph::pooling,     &RandomGraph::normalization,
         &RandomGraph::product,     &RandomGraph::reduction,   &RandomGraph::view,
         &RandomGraph::view,        &RandomGraph::joining,     &RandomGraph::slicing,
         &RandomGraph::branching,   &RandomGraph::looping,     &RandomGraph::remembering,
         &RandomGraph::rearranging, &RandomGraph::resizing});
    static constexpr auto kMovements = std::to_array<Move>(
        {&RandomGraph::view, &RandomGraph::joining, &RandomGraph::slicing, &RandomGraph::branching,
         &RandomGraph::looping, &RandomGraph::remembering, &RandomGraph::rearranging});
    const Origin origin = g().graph().origin();
    for (Int attempts = 0; std::ssize(values_) < wanted && attempts < 200; ++attempts) {
      try {
        const auto move = only_moves_ ? any(kMovements) : any(kMoves);
        const Expr made = (this->*move)(chance(3) ? any(values_) : values_.back());
        if (!made.is_empty() && made.count().fixed() <= kMostElements && made.rank() >= 2 &&
            made.rank() <= 5)
          values_.push_back(made);
      } catch (const Failure&) {
        // The op does not fit this tensor.
        g().graph().set_origin(origin);
      }
    }
  }

  /// A tensor of `shape` from slices, concats and views of `sources`, which may all share memory.
  Expr rearranged(const Exprs& sources, const Shape& shape, Int depth = 3) const {
    const Int axis = between(0, std::ssize(shape) - 1);
    Ints order = iota(std::ssize(shape));
    std::ranges::shuffle(order, g().generator());
    const auto part = [&](Int extent) {
      Shape smaller = shape;
      smaller[axis] = extent;
      return rearranged(sources, smaller, depth - 1);
    };
    const Int first = between(1, shape[axis]);
    switch (depth > 0 ? between(0, 7) : 7) {
      case 0:
      case 1:
        return first == shape[axis] ? part(first)
                                    : concat({part(first), part(shape[axis] - first)}, axis);
      case 2:
        return transpose(rearranged(sources, permuted(shape, order), depth - 1),
                         inverse_permutation(order));
      case 3: return bounded(part(shape[axis]));
      case 4: return slice_along(part(shape[axis] + 1), axis, between(0, 1), shape[axis]);
      default: return cut_from(any(sources), shape);
    }
  }

  /// A block of `x` if one fits, and else a run of its elements, which are repeated if too few.
  Expr cut_from(Expr x, const Shape& shape) const {
    if (std::ranges::equal(x.shape().fixed(), shape, std::greater_equal())) {
      Slice block{.shape = shape};
      for (const auto [whole, part] : std::views::zip(x.shape().fixed(), shape)) {
        block.step.push_back(whole >= 2 * part && chance(2) ? 2 : 1);
        block.start.push_back(between(0, whole - 1 - (part - 1) * block.step.back().fixed()));
      }
      return slice(x, block);
    }
    const Int count = tfc::product(shape);
    const Expr rows = broadcast_to(reshape(x, {x.count().fixed()}),
                                   {ceil_div(count, x.count().fixed()), x.count().fixed()});
    return reshape(slice_along(reshape(rows, {rows.count()}), 0,
                               between(0, rows.count().fixed() - count), count),
                   shape);
  }

  Expr with_rows_replaced(Expr x) const {
    const Int width = x.shape().back().fixed();
    const Int height = x.count().fixed() / width;
    const Expr indices = g().ints({between(0, height - 1), between(0, height - 1)});
    const Exprs operands = {reshape(x, {height, width}), indices, rearranged(values_, {2, width})};
    return reshape(make(Scatter{}, operands), x.shape().fixed());
  }

  Expr rearranging(Expr x) { return rearranged(values_, x.shape().fixed()); }

  /// The shape of `x`, or of a part of it.
  Shape shape_within(Expr x) const {
    Shape shape = x.shape().fixed();
    Int& extent = shape[between(0, x.rank() - 1)];
    if (chance(2)) extent = between(1, extent);
    return shape;
  }

  Expr remembering(Expr x) {
    require(depth_ == 0, "a variable is declared outside branches and loops");
    for (Int count = between(1, 2); count > 0; --count) {
      variables_.push_back(g().variable(shape_within(x)));
      values_.push_back(variables_.back());
    }
    return x + rearranged(variables_, x.shape().fixed());
  }

  struct Predicate {
    Expr value;
    /// If it is the same in every run.
    std::optional<bool> outcome;
  };

  Predicate predicate() const {
    const auto flag = [&](Int value) {
      return constant(g().graph(), {DType::Bool, {}}, Ints{value});
    };
    const Expr free = g().input({}, DType::Bool);
    const Int outcome = between(0, 1);
    switch (between(0, 5)) {
      // What --set leaves, and only a rewrite finds to be constant.
      case 0: return {select(flag(0), free, flag(outcome)), outcome == 1};
      case 1: return {both(free, flag(0)), false};
      case 2: return {less(apply(Function::Abs, {g().input({})}), 0), false};
      case 3: return {less(g().input({}), 0), std::nullopt};
      default: return {free, std::nullopt};
    }
  }

  /// Tensors of `shapes`, from a few more ops on `given`, inside a branch or a loop's body.
  Exprs nested(TestGraph& graph, const Exprs& given, const std::vector<Shape>& shapes,
               bool is_never_run) const {
    RandomGraph inner(graph, only_moves_);
    inner.depth_ = depth_ + 1;
    inner.values_ = given;
    inner.grow(std::ssize(given) + between(0, 2));
    Exprs sources = given;
    // Bounded, so that no value grows from one iteration to the next.
    if (inner.values_.size() > given.size()) sources.push_back(bounded(inner.values_.back()));
    Exprs results;
    for (const Shape& shape : shapes)
      results.push_back(inner.rearranged(chance(2) ? sources : Exprs{sources.back()}, shape));
    if (is_never_run && chance(2))
      results[0] = results[0] + cast(graph.integer(1) / graph.integer(0), DType::F32);
    return results;
  }

  /// What the importer makes of Switch and Merge.
  Expr branching(Expr x) {
    require(depth_ < kMostDepth, "too deep");
    Graph& graph = g().graph();
    const Origin outside = graph.origin();
    const auto [condition, outcome] = predicate();
    Exprs sides;
    for (const bool side : {true, false}) {
      graph.set_origin({});
      Expr guard = side ? condition : apply(Function::Not, {condition});
      if (outside.guard != kNone) guard = both({graph, outside.guard}, guard);
      graph.set_origin({.guard = guard.id()});
      sides.push_back(
          x.rank() == 4 && chance(4)
              ? g().convolve(x, {3, 1}, x.shape().back())
              : nested(g(), {any(values_), x}, {x.shape().fixed()}, outcome == !side)[0]);
    }
    graph.set_origin(outside);
    return select(condition, sides[0], sides[1]);
  }

  Expr looping(Expr x) {
    require(depth_ < kMostDepth, "too deep");
    const Predicate runs = predicate();
    const Expr times = chance(2) ? cast(runs.value, DType::I32) * 2 : g().integer(between(1, 3));
    Exprs carried = {x};
    std::vector<Shape> shapes = {x.shape().fixed()};
    for (Int more = between(0, 2); more > 0; --more)
      carried.push_back(rearranged(values_, shapes.emplace_back(shape_within(x)), 1));
    const Exprs results = g().loop(
        times, carried, {any(values_)}, [&](TestGraph& body, const Exprs& current, Exprs given) {
          given.append_range(current);
          return nested(body, given, shapes, !times.is_constant() && runs.outcome == false);
        });
    values_.append_range(results | std::views::drop(1));
    return chance(2) ? results[0] : concat({results[0], x}, 0);
  }

  bool only_moves_;
  Exprs variables_;
  /// The branches and loops around what is being built.
  Int depth_ = 0;
};

}  // namespace

void build_random_graph(TestGraph& g) { RandomGraph(g, false).build(); }

void build_random_movements(TestGraph& g) { RandomGraph(g, true).build(); }

}  // namespace tfc::test
