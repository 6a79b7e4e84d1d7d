#include "compiler/build/scope/size_facts.hpp"

#include <algorithm>
#include <ranges>

#include "schema/sizes/size_table.hpp"

namespace tfc {

std::optional<Dim> SizeFacts::measured(Expr x) const {
  for (const ValueId guard : {graph_->origin().guard, kNone}) {
    if (const auto known = measured_.find({x.id(), guard}); known != measured_.end())
      return known->second;
  }
  return std::nullopt;
}

std::optional<ValueId> SizeFacts::source_of(Dim symbol) const {
  for (const auto& [place, size] : measured_) {
    if (size == symbol) return place.first;
  }
  return std::nullopt;
}

bool SizeFacts::owns(Dim size) const {
  const Dims symbols = SizeTable::symbols_of(size);
  return std::ranges::any_of(iota(graph_->mark().nodes), [&](NodeId id) {
    const auto* measure = graph_->node(id).op.as<Measure>();
    return measure != nullptr && std::ranges::contains(symbols, measure->size);
  });
}

Dim SizeFacts::plainest(Dim size) const {
  for (const auto& [known, plainer, guard] : std::views::reverse(equalities_)) {
    if (size.varies() && (guard == kNone || guard == graph_->origin().guard))
      size = graph_->sizes().rescaled(size, known, plainer).value_or(size);
  }
  return size;
}

std::optional<ValueRange> SizeFacts::given_range(Expr x) const {
  const auto found = ranges_.find(x.id());
  return found != ranges_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Dim> SizeFacts::given_limit(ValueId x) const {
  const auto found = limits_.find(x);
  return found != limits_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<ValueRange> SizeFacts::likely_range(Expr x) const {
  const auto found = likely_ranges_.find(x.id());
  return found != likely_ranges_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tfc
