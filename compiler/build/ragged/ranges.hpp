// A range of numbers for each row.
#pragma once

#include "compiler/build/ragged/partitions.hpp"

namespace tfc {

/// From each of `starts` up to, but not including, each of `limits`. Each operand is a scalar or
/// has `rows` elements. A row is empty if its step leads away from its limit.
PackedRows ragged_range(Scope& scope, Expr starts, Expr limits, Expr steps, Dim rows);

/// Counts up through each row's entries, from that row's element of the int64 `starts`.
Expr positions_of_runs(Expr starts, const Partition& partition);

}  // namespace tfc
