// Two sizes that the data decide  →  one, where they are equal in every run that does not fail
//
// `tf.range(end)` and `cache[:end]` measure `end` in two ways, since the slice also takes a
// negative or a large one. Ops on both would have to allow for either being broadcast. One size is
// proved to be the other by computing it for each value that the other can have.

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/ir/sizes.hpp"
#include "compiler/rewrite/rules.hpp"
#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// The scalar that `x` equals, before the ops that change no value.
Expr origin_of_scalar(Expr x) {
  const bool widens = x.is(Function::Cast) && is_signed_integer(x.dtype()) &&
                      is_signed_integer(x.operand(0).dtype()) &&
                      size_of(x.dtype()) > size_of(x.operand(0).dtype());
  const bool adds_nothing =
      (x.is(Function::Add) || x.is(Function::Sub)) && x.operand(1).scalar() == 0;
  return widens || adds_nothing || x.as<Reshape>() != nullptr ? origin_of_scalar(x.operand(0)) : x;
}

struct MeasuredSize {
  Dim size;
  Expr value;
};

/// What `x` would be if the scalar `root` were each of `trials` in turn. Nothing if it depends on
/// anything else.
std::optional<Expr> tabulated(Expr x, Expr root, Expr trials, Int depth = 0) {
  constexpr Int kDeepest = 10;
  if (x == root) return trials;
  Graph& scratch = trials.graph();
  if (x.is_constant())
    return Expr(scratch, scratch.add_constant({x.dtype(), {1}}, x.value().constant));
  const bool is_elementwise =
      x.as<Elementwise>() != nullptr && !x.producer()->op.can_fail(x.operand(0).dtype());
  if (depth == kDeepest || (!is_elementwise && x.as<Reshape>() == nullptr)) return std::nullopt;
  Exprs operands = x.operands();
  for (Expr& operand : operands) {
    const std::optional<Expr> table = tabulated(operand, root, trials, depth + 1);
    if (!table) return std::nullopt;
    operand = *table;
  }
  return is_elementwise ? make(x.producer()->op, operands) : operands[0];
}

bool always_equals(const MeasuredSize& derived, const MeasuredSize& base) {
  constexpr Int kMostTrials = Int{1} << 20;
  const auto [least, most] = std::pair(base.size.least(), base.size.most());
  if (least < derived.size.least() || most > derived.size.most() || most - least > kMostTrials)
    return false;
  const Expr root = origin_of_scalar(base.value);
  if (size_of(root.dtype()) < size_of(DType::I32)) return false;
  Graph scratch;
  // A first pass with one trial tells cheaply whether it depends on anything else.
  const auto table_for = [&](const Ints& trials) {
    return tabulated(derived.value, root,
                     constant(scratch, {root.dtype(), {std::ssize(trials)}}, trials));
  };
  if (!table_for({least})) return false;
  const Ints trials(std::from_range, std::views::iota(least, most + 1));
  return table_for(trials).transform(&Expr::ints) == trials;
}

/// For each size that is to go, the one that takes its place.
DimMap<Dim> equal_sizes(Graph& graph) {
  // Each is compared with each.
  constexpr std::size_t kMostSizes = 256;
  std::vector<MeasuredSize> sizes;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.op.is<Measure>() && node.origin.guard == kNone && sizes.size() < kMostSizes)
      sizes.push_back({node.op.as<Measure>()->size, {graph, node.inputs[0]}});
  }
  DimMap<Dim> replacements;
  for (const MeasuredSize& derived : sizes) {
    const auto is_base = [&](const MeasuredSize& base) {
      return base.size != derived.size && !replacements.contains(base.size) &&
             always_equals(derived, base);
    };
    if (std::ranges::contains(std::views::values(replacements), derived.size)) continue;
    if (const auto base = std::ranges::find_if(sizes, is_base); base != sizes.end())
      replacements[derived.size] = base->size;
  }
  return replacements;
}

class SizeReplacer {
 public:
  explicit SizeReplacer(DimMap<Dim> replacements) : replacements_(std::move(replacements)) {}

  Graph rebuilt(const Graph& original) const {
    Graph graph = original.new_sibling();
    std::map<ValueId, ValueId> copies;
    const auto copy_of = [&](ValueId id) {
      const Value& value = original.value(id);
      if (!copies.contains(id)) copies[id] = graph.add_constant(value.type.fixed(), value.constant);
      return copies[id];
    };
    for (const auto& [name, value, initial] : original.inputs()) {
      SymbolicType type = original.value(value).type;
      for (Dim& size : type.shape) size = replaced(size);
      copies[value] = graph.add_input(name, type, initial);
    }
    Dims measured;
    for (const NodeId id : original.ordered_nodes()) {
      const Node& node = original.node(id);
      if (const auto* measure = node.op.as<Measure>()) {
        const Dim size = replaced(measure->size);
        if (size != measure->size && std::ranges::contains(measured, size)) continue;
        measured.push_back(size);
      }
      Origin origin = node.origin;
      if (origin.guard != kNone) origin.guard = copy_of(origin.guard);
      graph.set_origin(origin);
      const ValueIds operands(std::from_range, node.inputs | std::views::transform(copy_of));
      for (const auto [output, result] :
           std::views::zip(node.outputs, results_of(graph, node, operands)))
        copies[output] = result;
    }
    for (const auto& [name, value, initial] : original.outputs())
      graph.add_output(name, copy_of(value), initial);
    graph.set_origin({});
    graph.remove_unread({});
    return graph;
  }

 private:
  Dim replaced(Dim size) const {
    if (!size.varies()) return size;
    size = substituted(size, [&](Dim symbol) {
      return replacements_.contains(symbol) ? replacements_.at(symbol) : symbol;
    });
    // What a size broadcasts to with itself.
    for (const Dim kept : std::views::values(replacements_)) {
      if (kept.least() >= 0 && size == kept * least_of(kept, 1)) return kept;
    }
    return size;
  }

  ValueIds results_of(Graph& graph, const Node& node, const ValueIds& operands) const {
    if (node.body) return graph.add_loop(rebuilt(*node.body), operands);
    const Op op = node.op.with_sizes([&](Dim size) { return replaced(size); });
    const Expr first(graph, operands[0]);
    if (const auto* sizes = op.as<Sizes>())
      return {size_tensor(graph, first.type().fixed(), sizes->sizes).id()};
    if (!op.is<Slice>()) return graph.add(op, operands);
    Slice part = *op.as<Slice>();
    for (Int dim = 0; dim < first.rank(); ++dim) {
      // This step broadcast an extent of 1, which is now the result's too.
      const Dim extent = first.shape()[dim];
      if (part.shape[dim] == extent && part.step[dim] == is_positive(extent - 1))
        part.step[dim] = 1;
    }
    return {slice(first, part).id()};
  }

  DimMap<Dim> replacements_;
};

}  // namespace

void unify_sizes(Graph& graph) {
  DimMap<Dim> replacements = equal_sizes(graph);
  if (replacements.empty()) return;
  try {
    graph = SizeReplacer(std::move(replacements)).rebuilt(graph);
  } catch (const Failure&) {
    // Formulas that were known to be equal may no longer be. The graph is right as it is.
    return;
  }
}

}  // namespace tfc
