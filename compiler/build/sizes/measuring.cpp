#include "compiler/build/sizes/measuring.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/scope/bounds.hpp"
#include "compiler/build/scope/size_facts.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/ir/sizes.hpp"
#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

Expr stripped(Expr x) {
  while (widens(x) || (x.as<Reshape>() != nullptr && x.operand(0).count().is(1))) x = x.operand(0);
  return x;
}

/// a, if `x` is min(a, max(a, anything)). tf.math.bincount spells a fixed number of bins so.
Expr without_idle_clamp(Expr x) {
  if (!x.is(Function::Minimum) || !x.operand(1).is(Function::Maximum)) return x;
  return std::ranges::contains(x.operand(1).operands(), x.operand(0)) ? stripped(x.operand(0)) : x;
}

Dim add_measure(Expr x, Int least, Int most) {
  Graph& graph = x.graph();
  // A range of one value would make a number and no symbol, and the run would not check it.
  const Dim symbol = graph.sizes().add_symbol(SizeKind::Measured, least, std::max(most, least + 1),
                                              current_node(graph));
  add_op(Measure{.size = symbol}, {reshape(cast(x, DType::I64), {})});
  return symbol;
}

Dim measure(Scope& scope, Expr x, Int least, Int most) {
  const std::optional<Dim> known = scope.sizes().measured(x);
  if (known && known->most() <= most) return *known;
  const Dim symbol = add_measure(x, least, most);
  scope.sizes().remember(x, symbol);
  return symbol;
}

bool is_bounded(const Scope& scope, Expr x) {
  if (scope.sizes().measured(stripped(x))) return true;
  const ValueRange range = range_of(scope, x);
  return range.least >= -kLargestBound && range.most <= kLargestBound;
}

bool is_arithmetic_on_bounded(const Scope& scope, Expr x) {
  using enum Function;
  return is_signed_integer(x.dtype()) &&
         (x.is(Add) || x.is(Sub) || x.is(Mul) || x.is(Minimum) || x.is(Maximum)) &&
         is_bounded(scope, x.operand(0)) && is_bounded(scope, x.operand(1));
}

/// Measures what the arithmetic starts from, so that before + (16 - before) is known to be 16.
Dim formula_of(Scope& scope, Expr bounded, Int depth = 0) {
  constexpr Int kDeepest = 6;
  const Expr x = stripped(bounded);
  if (const auto known = size_in(x).or_else([&] { return scope.sizes().measured(x); }))
    return *known;
  if (depth == kDeepest || !is_arithmetic_on_bounded(scope, x)) {
    const ValueRange range = range_of(scope, x);
    return measure(scope, x, static_cast<Int>(range.least), static_cast<Int>(range.most));
  }
  const Dim left = formula_of(scope, x.operand(0), depth + 1);
  const Dim right = formula_of(scope, x.operand(1), depth + 1);
  if (x.is(Function::Add)) return left + right;
  if (x.is(Function::Sub)) return left - right;
  if (x.is(Function::Mul)) return left * right;
  return x.is(Function::Minimum) ? least_of(left, right) : greatest_of(left, right);
}

Dim measure_whole(Scope& scope, Expr x, double own_bound) {
  const std::string node = current_node(scope.graph());
  const bool has_own_bound = own_bound <= kLargestBound;
  const std::optional<Int> given = scope.sizes().bounds().for_node(node, has_own_bound);
  if (!given && !has_own_bound) own_bound = likely_most_of(scope, x);
  if (!given && own_bound > kLargestBound) ask_for_bound(node, "the size of its result");
  const auto most = static_cast<Int>(std::clamp(own_bound, 0.0, kLargestBound));
  const auto least = static_cast<Int>(std::clamp(range_of(scope, x).least, 0.0, kLargestBound));
  const Int bound = std::min(most, given.value_or(most));
  return measure(scope, x, std::min(least, bound), bound);
}

/// The number of true ones, if `flags` is a sequence mask whose lengths are sizes. tf.repeat has
/// one.
std::optional<Dim> count_of_mask(Expr flags) {
  while (flags.as<Reshape>() != nullptr) flags = flags.operand(0);
  if (!flags.is(Function::Less) || flags.operand(1).as<Sizes>() == nullptr) return std::nullopt;
  const auto [places, lengths] = std::pair(flags.operand(0), flags.operand(1));
  if (!is_counting(places) || flags.count() != places.count() * lengths.count())
    return std::nullopt;
  Dim count;
  for (const Dim length : lengths.as<Sizes>()->sizes)
    count += least_of(greatest_of(length, 0), places.count());
  return count;
}

std::set<Dim, Dim::Order> symbols_in_use(const Graph& entry) {
  Dims sizes;
  visit_with_bodies(entry, [&](const Graph& graph) {
    for (const NodeId id : graph.ordered_nodes()) {
      const Node& node = graph.node(id);
      if (!node.op.is<Measure>()) sizes.append_range(node.op.sizes());
      for (const ValueId output : node.outputs) sizes.append_range(graph.value(output).type.shape);
    }
  });
  std::set<Dim, Dim::Order> symbols;
  for (const Dim size : varying_among(sizes)) symbols.insert_range(SizeTable::symbols_of(size));
  return symbols;
}

}  // namespace

std::string current_node(const Graph& graph) {
  const std::vector<std::string>& sources = graph.origin().sources;
  return sources.empty() ? "" : sources[0];
}

double most_of(const Scope& scope, Expr x) {
  const double most = range_of(scope, x).most;
  const UserBounds& given = scope.sizes().bounds().given;
  const bool is_bounded = most <= kLargestBound || given.general || !given.by_node.empty();
  return is_bounded ? most : likely_most_of(scope, x);
}

Dim measured_size(Scope& scope, Expr scalar, std::optional<Dim> most) {
  const Expr x = without_idle_clamp(stripped(scalar));
  std::optional<Dim> size = size_in(x);
  if (!size) {
    require(scope.sizes().takes_any_size(),
            "the size of its result depends on the model's inputs; pin them with --set");
    const bool has_formula = !scope.sizes().bounds().for_node(current_node(scope.graph()), true) &&
                             (scope.sizes().measured(x) || is_arithmetic_on_bounded(scope, x));
    const double limit = most ? static_cast<double>(most->most()) : HUGE_VAL;
    size = has_formula ? formula_of(scope, x)
                       : measure_whole(scope, x, std::min(range_of(scope, x).most, limit));
    if (most) size = least_of(*size, *most);
  }
  check_at_most(scope.graph(), 0, *size, "a size is negative");
  return *size;
}

Dim size_up_to(Scope& scope, Expr x, Dim most, const std::string& excess) {
  if (const std::optional<Dim> known = size_in(x)) {
    check_at_most(scope.graph(), *known, most, excess);
    return x.is_constant() ? *known : measured_size(scope, x);
  }
  add_op(Check{.message = excess}, {less_equal(cast(x, DType::I64), most)});
  return measured_size(scope, x, most);
}

Dim measured_count(Scope& scope, Expr count, Dim most) {
  if (const std::optional<Dim> known = size_in(count)) return *known;
  if (most.most() <= 0) return 0;
  const double bound = std::min(static_cast<double>(most.most()), kLargestBound);
  return least_of(measure_whole(scope, stripped(count), bound), most);
}

Dim measured_extent(Scope& scope, Expr extent, Dim most) {
  if (const std::optional<Dim> known = size_in(extent)) return *known;
  const double least = std::clamp(range_of(scope, extent).least, 0.0,
                                  static_cast<double>(std::max<Int>(most.most(), 0)));
  return least_of(measure(scope, stripped(extent), static_cast<Int>(least), most.most()), most);
}

Int bound_for_node(Scope& scope, double own, std::string_view what) {
  const std::string node = current_node(scope.graph());
  const std::optional<Int> given = scope.sizes().bounds().for_node(node, own <= kLargestBound);
  if (!given && own > kLargestBound) ask_for_bound(node, what);
  const auto most = static_cast<Int>(std::min(own, kLargestBound));
  return std::min(most, given.value_or(most));
}

void remove_unused_measures(Graph& graph) {
  for (bool has_removed = true; has_removed;) {
    has_removed = false;
    const std::set<Dim, Dim::Order> used = symbols_in_use(graph);
    for (const NodeId id : graph.ordered_nodes()) {
      const Node& node = graph.node(id);
      const auto* measure = node.op.as<Measure>();
      // One that reads a size is there to enforce a bound.
      if (measure == nullptr || used.contains(measure->size) || size_in({graph, node.inputs[0]}))
        continue;
      graph.remove_effect(id);
      has_removed = true;
    }
  }
}

void enforce_bound(Graph& graph, Dim size, Int bound) {
  if (size.most() > bound) add_measure(size_scalar(graph, size), 0, bound);
}

Expr positions_of(Scope& scope, Expr flags) {
  const Exprs found = add_op(Find{}, {flattened(flags)});
  const std::optional<Dim> known = count_of_mask(flags);
  return slice_along(found[0], 0, 0,
                     known ? *known : measured_count(scope, found[1], flags.count()));
}

}  // namespace tfc
