// Turns integers that only a run knows into sizes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// The value of the integer scalar `x`, which is not negative and, if `most` is given, has been
/// made or checked to be at most that. It fails if the size needs a `--bound`, and where the scope
/// takes only sizes that are known.
Size measured_size(Scope& scope, Expr x, std::optional<Size> most = {});

/// The same, with that check, whose message is `excess`. A constant may be negative.
Size size_up_to(Scope& scope, Expr x, Size most, const std::string& excess);

/// The same for how many elements an op has kept, which any scope takes.
Size measured_count(Scope& scope, Expr count, Size most);

/// The same for an extent that is bounded already, to which no `--bound` applies.
Size measured_extent(Scope& scope, Expr extent, Size most);

/// Fails the runs in which `size` is over a bound of the user's, with the advice to raise that.
void enforce_bound(Graph& graph, Size size, Int bound);

/// The positions of the true ones among the flattened `flags`, as int64.
Expr positions_of(Scope& scope, Expr flags);

}  // namespace tfc
