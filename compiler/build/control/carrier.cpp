#include "compiler/build/control/carrier.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/scope/bounds.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/ir/sizes.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc {
namespace {

/// Where an extent that gains a bounded amount in each of a bounded number of iterations ends.
std::optional<Int> extent_after_all(Dim first, Dim gain, const TripCount& trips) {
  if (!trips.most_iterations) return std::nullopt;
  const double extent =
      static_cast<double>(first.most()) + *trips.most_iterations * static_cast<double>(gain.most());
  return extent < static_cast<double>(kMaxElements) ? std::optional(static_cast<Int>(extent))
                                                    : std::nullopt;
}

}  // namespace

Exprs Carrier::packed(Expr tensor) const {
  Graph& graph = tensor.graph();
  Dims shape = tensor.shape();
  Exprs carried(1);
  for (const auto& [dim, capacity] : capacities_) {
    enforce_bound(graph, shape[dim], capacity.extent);
    carried.push_back(size_scalar(graph, std::exchange(shape[dim], capacity.extent)));
  }
  carried[0] = fitted(tensor, shape);
  return carried;
}

Expr Carrier::unpacked(Scope& scope, std::span<const Expr>& carried) const {
  const Expr padded = carried[0];
  Dims shape = padded.shape();
  for (Int place = 1; const auto& [dim, capacity] : capacities_)
    shape[dim] = measured_extent(scope, carried[place++], capacity.extent);
  carried = carried.subspan(1 + capacities_.size());
  return fitted(padded, shape);
}

bool Carrier::learn(const Change& change, const TripCount& trips, const Scope& body,
                    const std::string& node) {
  bool has_learnt = false;
  for (const Int dim : iota(std::ssize(change.first))) {
    const Dim first = change.first[dim];
    const Dim next = change.next[dim];
    if (!capacities_.contains(dim)) {
      if (next == first) continue;
      capacities_[dim].extent = std::max<Int>({first.most(), next.most(), 1});
      has_learnt = true;
      continue;
    }
    Capacity& capacity = capacities_[dim];
    if (capacity.is_final || next.most() <= capacity.extent) continue;
    has_learnt = true;
    const Dim gain = next - change.current[dim];
    // Growth is not steady if the gain depends on the extent, as when that doubles.
    const bool is_steady = !std::ranges::contains(SizeTable::symbols_of(gain), change.current[dim]);
    const auto limit = change.limits.find(dim);
    const bool is_limited = limit != change.limits.end();
    if (!is_steady && is_limited && capacity.extent < limit->second) {
      // The next trial shows what the last iteration can make of this.
      capacity.extent = limit->second;
      continue;
    }
    if (!is_steady && !is_limited && !std::exchange(capacity.is_raised, true)) {
      capacity.extent = next.most();
      continue;
    }
    std::optional<Int> own = is_steady ? extent_after_all(first, gain, trips) : std::nullopt;
    if (is_limited)
      own = std::min(own.value_or(kMaxElements),
                     is_steady ? limit->second + gain.most() : next.most());
    const std::optional<Int> given = body.sizes().bounds().for_node(node, own.has_value());
    if (!own && !given) ask_for_bound(node, "how far its values grow");
    capacity.extent =
        std::max(first.most(), std::min(own.value_or(kMaxElements), given.value_or(kMaxElements)));
    capacity.is_final = true;
  }
  return has_learnt;
}

}  // namespace tfc
