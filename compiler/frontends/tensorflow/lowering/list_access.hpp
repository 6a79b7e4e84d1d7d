// Reads and writes a list's items. They lie in one tensor, read with Gather and written with
// Scatter.
#pragma once

#include "compiler/build/scope/constant.hpp"
#include "compiler/build/scope/scope.hpp"
#include "compiler/frontends/tensorflow/ops/datum.hpp"

namespace tfc::tf {

/// The list with what `item` says of its items' shape.
List refined(List list, const ItemShape& item);
/// The list with `items` in place of all its own.
List holding(const List& list, Expr items);
List resized(Graph& graph, List list, Dim length);

/// The items at `indices`, which must have one shape.
Expr gathered(Scope& scope, const List& list, Expr indices);
/// All items, which must have one shape.
Expr all_items(Scope& scope, const List& list);
List scattered(Scope& scope, List list, Expr indices, Expr items);

/// The items joined along their first dimension, and that dimension for each.
Exprs concatenated(Scope& scope, const List& list);
/// The list whose items are the runs of `lengths` rows of `whole`.
List split_into(Scope& scope, List list, Expr whole, Expr lengths);

}  // namespace tfc::tf
