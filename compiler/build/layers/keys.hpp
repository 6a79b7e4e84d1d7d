// Orders and groups entries by several keys, of which the first counts most. Each key is int64,
// with the `count` entries along its last dimension.
#pragma once

#include "compiler/build/scope/scope.hpp"

namespace tfc {

/// The positions of the keys from the least to the greatest, with equal ones in their own order.
Expr ascending_order(Expr key);
/// The same for vectors of several keys, as int64.
Expr ascending_order(Graph& graph, const Exprs& keys, Dim count);
Exprs each_gathered(Exprs vectors, Expr positions);

/// Whether each entry is the first of a run of equal ones.
Expr starts_run(Graph& graph, const Exprs& keys, Dim count);

/// The entries with equal keys.
struct KeyGroups {
  /// As `ascending_order` gives it.
  Expr order;
  /// In that order, the number of each entry's group.
  Expr ids;
  /// For each group, the position that its first entry had.
  Expr firsts;

  Dim count() const { return firsts.count(); }
};
KeyGroups grouped_by(Scope& scope, const Exprs& keys, Dim count);

enum class Ties : std::uint8_t { kRefused, kAllowed };
/// Fails the run unless the vectors' entries ascend.
void check_ascending(const Exprs& keys, Ties ties, std::string message);

}  // namespace tfc
