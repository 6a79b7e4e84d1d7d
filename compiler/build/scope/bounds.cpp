#include "compiler/build/scope/bounds.hpp"

#include <cmath>
#include <utility>

#include "schema/sizes/range_search.hpp"
#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// The bytes of the largest tensor that a run computes.
Dim largest_tensor(const Graph& graph) {
  Dim largest;
  const auto consider = [&](Dim bytes) {
    largest = bytes.most() > largest.most() ? bytes : largest;
  };
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.body) consider(largest_tensor(*node.body));
    for (const ValueId output : node.outputs) consider(graph.value(output).type.bytes());
  }
  return largest;
}

}  // namespace

std::optional<Int> BoundsInUse::for_node(const std::string& node, bool has_own_bound) {
  asking_nodes.insert(node);
  if (given.by_node.contains(node)) return given.by_node.at(*used_nodes.insert(node).first);
  if (has_own_bound && !general_is_for_all) return std::nullopt;
  general_is_used = true;
  return given.general;
}

bool BoundsInUse::extend_general() {
  return given.general && !general_is_used && !std::exchange(general_is_for_all, true);
}

std::optional<std::string> advice_on_bounds(const Graph& graph, const BoundsInUse& bounds) {
  constexpr Int kHugeBytes = 256'000'000;
  constexpr Int kFarLarger = 16;
  const Dim bytes = largest_tensor(graph);
  Int input_bytes = 0;
  for (const NamedValue& input : graph.inputs())
    input_bytes += graph.value(input.value).type.bytes().most();
  if (bytes.most() < std::max(kHugeBytes, kFarLarger * input_bytes)) return std::nullopt;

  std::optional<std::string> advice;
  const SizeFormula formula(bytes);
  double least_bytes = static_cast<double>(bytes.most()) / 2;
  for (const Dim symbol : SizeTable::symbols_of(bytes)) {
    const Atom& atom = *SizeTable::atom_of(symbol);
    if (atom.kind != SizeKind::Measured || !bounds.asking_nodes.contains(atom.name)) continue;
    const Int lower = std::max(symbol.most() / 10, symbol.least() + 1);
    const double then = formula.range_in({{symbol, {symbol.least(), lower + 1}}}).most;
    if (then >= least_bytes) continue;
    least_bytes = then;
    advice = text(
        "the arena must hold a tensor of {0} MB, because the size at node '{1}' may reach {2}; if "
        "yours stay below that, say so: with --bound {1}={3} it is {4} MB",
        bytes.most() / 1'000'000, atom.name, symbol.most(), lower, std::ceil(then / 1e6));
  }
  return advice;
}

void ask_for_bound(const std::string& node, std::string_view what) {
  fail(
      "{} depends on the data, and the model does not bound it; say the most that it may reach "
      "with "
      "--bound N, or for this node alone with --bound {}=N",
      what, node);
}

}  // namespace tfc
