#include "compiler/frontends/tensorflow/lowering/ragged/variant_lists.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/lowering/list_access.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

/// `pool`, or one of zeros, with room for `entries` in each of `items` items.
Expr pool_with_room(const Scope& scope, std::optional<Expr> pool, Dim items, Expr entries) {
  const Dims entry = dims_of(entries, 1);
  const auto changes = [&](Dim extent) {
    return scope.outer() != nullptr && extent.varies() && scope.sizes().owns(extent);
  };
  require(std::ranges::none_of(entry, changes),
          "a dimension of its item that is not ragged may differ from one iteration to the next; "
          "make it ragged, or give it one size");
  const Dim room = entries.shape()[0].most();
  if (!pool) {
    return broadcast_to(constant(scope.graph(), {entries.dtype(), {}}, Ints{0}),
                        joined({items, room}, entry));
  }
  require(pool->dtype() == entries.dtype(), "its item's dtype is not that of its list");
  return fitted(*pool, 1, greatest_of(pool->shape()[1], room));
}

}  // namespace

Expr entries_in(Scope& scope, const Variants::Part& part) {
  const Dim size = part.pool.shape()[0];
  if (part.starts.scalar() == 0 && size_in(part.counts) == size) return part.pool;
  const double most =
      std::clamp(range_of(scope, part.counts).most, 0.0, static_cast<double>(size.most()));
  const Dim count = measured_count(scope, part.counts, static_cast<Int>(most));
  return gather(part.pool, part.starts + counting(scope.graph(), count));
}

Variants variants_in(const List& list) {
  require(list.items.has_value(), "none of its list's items is set");
  Variants variants;
  for (const auto [number, pool] : std::views::enumerate(list.pools)) {
    const Dim room = pool.shape()[1];
    // The clamp changes no count, but shows their bound.
    variants.parts.push_back({reshape(pool, joined({list.length * room}, dims_of(pool, 2))),
                              counting(pool.graph(), list.length) * room,
                              clamped(flattened(channel(list.items.value(), number)), 0, room)});
  }
  return variants;
}

Variants variants_at(Variants variants, Expr index) {
  require(variants.shape().size() == 1, "a scalar has no items");
  for (Variants::Part& part : variants.parts)
    part = {part.pool, gather(part.starts, index), gather(part.counts, index)};
  return variants;
}

List with_variant(Scope& scope, List list, Expr index, const Variants& item) {
  require(item.shape().empty(), "its item must be one ragged tensor");
  require(list.pools.empty() || list.pools.size() == item.parts.size(),
          "its list's items must have one ragged rank");
  Exprs pools;
  Dims counts;
  for (const auto& [number, part] : std::views::enumerate(item.parts)) {
    const Expr entries = entries_in(scope, part);
    const Expr pool =
        pool_with_room(scope, list.pools.empty() ? std::nullopt : std::optional(list.pools[number]),
                       list.length, entries);
    const Dim count = counts.emplace_back(entries.shape()[0]);
    const Expr places = cast(index, DType::I64) * pool.shape()[1] + counting(scope.graph(), count);
    const Expr rows = conformed(entries, joined({count}, dims_of(pool, 2)),
                                "its list's items differ in a dimension that is not ragged");
    pools.push_back(scatter(pool, 2, places, rows, {.update = Update::Replace}));
  }
  list.pools.clear();
  list = scattered(scope, list, index, with_rank(integers(scope.graph(), counts), 2));
  list.holds_variants = true;
  list.pools = pools;
  return list;
}

}  // namespace tfc::tf
