#include "compiler/build/scope/slice_lengths.hpp"

#include <utility>

#include "schema/sizes/range_search.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc {
namespace {

/// The checks of sizes in a graph and its loops.
class SizeChecks {
 public:
  explicit SizeChecks(const Graph& graph) { add(graph); }

  /// Whether each run that measures `symbol` below `least` fails.
  bool demand_at_least(Dim symbol, Int least) const {
    const auto found = conditions_.find(symbol);
    const Box below = {{symbol, {symbol.least(), least}}};
    return found != conditions_.end() && std::ranges::any_of(found->second, [&](Dim holds) {
             return SizeFormula(holds).range_in(below).most <= 0;
           });
  }

 private:
  void add(const Graph& graph) {
    DimMap<ValueId> guards;
    for (const NodeId id : graph.ordered_nodes()) {
      const Node& node = graph.node(id);
      if (node.body) add(*node.body);
      if (const auto* measure = node.op.as<Measure>()) guards[measure->size] = node.origin.guard;
      const NodeId producer = node.op.is<Check>() ? graph.value(node.inputs[0]).producer : kNone;
      const auto* holds = producer != kNone ? graph.node(producer).op.as<Sizes>() : nullptr;
      for (const Dim symbol : holds != nullptr ? SizeTable::symbols_of(holds->sizes[0]) : Dims()) {
        if (guards.contains(symbol) && guards[symbol] == node.origin.guard)
          conditions_[symbol].push_back(holds->sizes[0]);
      }
    }
  }

  /// For each measured symbol, the sizes that must not be 0 in any run that measures it.
  DimMap<Dims> conditions_;
};

}  // namespace

bool SliceLengths::learn_from(const Graph& graph) {
  if (shortened_.empty()) return false;
  const std::size_t known = full_.size();
  const SizeChecks checks(graph);
  for (const auto& [place, length, full] : std::exchange(shortened_, {})) {
    if (!full.varies() && checks.demand_at_least(length, full.fixed())) full_.insert(place);
  }
  return full_.size() > known;
}

std::optional<std::string> SliceLengths::keep_all_full() {
  if (shortened_.empty()) return std::nullopt;
  are_all_full_ = true;
  return std::exchange(shortened_, {})[0].place.first;
}

}  // namespace tfc
