#include "compiler/build/ragged/joining.hpp"

#include <ranges>

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/rows.hpp"

namespace tfc {

PackedRows joined_rows(Scope& scope, std::span<const PackedRows> parts) {
  if (parts.size() == 1) return parts[0];
  // Halving copies each entry only a few times, however many parts there are.
  const PackedRows left = joined_rows(scope, parts.first(parts.size() / 2));
  const PackedRows right = joined_rows(scope, parts.subspan(parts.size() / 2));
  const Partition rows = measured_partition(
      scope, left.partition.lengths + right.partition.lengths,
      {most_in_a_row(scope, left.partition) + most_in_a_row(scope, right.partition),
       static_cast<double>(left.partition.total.most() + right.partition.total.most())});
  const Expr places = places_in_rows(rows) - repeated_in_rows(left.partition.lengths, rows);

  PackedRows result{.partition = rows};
  for (const auto [first, second] : std::views::zip(left.values, right.values)) {
    const Expr zero = constant(scope.graph(), {first.dtype(), {}}, Ints{0});
    const Expr is_left = reshape(less(places, 0), joined({rows.total}, Dims(first.rank() - 1, 1)));
    const Expr moved = gathered_in_rows(refitted_rows(second, right.partition, rows, zero), rows,
                                        maximum(places, 0), rows);
    result.values.push_back(
        select(is_left, refitted_rows(first, left.partition, rows, zero), moved));
  }
  return result;
}

}  // namespace tfc
