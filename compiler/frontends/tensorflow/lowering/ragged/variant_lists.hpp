// Reads and writes lists of ragged tensors, in time that grows with the item and not with the list.
#pragma once

#include "compiler/build/scope/scope.hpp"
#include "compiler/frontends/tensorflow/ops/datum.hpp"

namespace tfc::tf {

/// One part of a single variant.
Expr entries_in(Scope& scope, const Variants::Part& part);

/// All the items of a list that holds variants.
Variants variants_in(const List& list);
/// Of a vector of variants.
Variants variants_at(Variants variants, Expr index);
List with_variant(Scope& scope, List list, Expr index, const Variants& item);

}  // namespace tfc::tf
