// Turns integers that only a run knows into sizes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// A larger bound is taken to come from a dtype's range, and so to be none.
inline constexpr double kLargestBound = 1 << 29;

/// The name of the model's node that is being built.
std::string current_node(const Graph& graph);

/// The most that the integer `x` can be. Where neither the model nor the user gives a bound, it is
/// the most that `x` is likely to be.
double most_of(const Scope& scope, Expr x);

/// The value of the integer scalar `x`, which is not negative and, if `most` is given, has been
/// made or checked to be at most that. It fails if the size needs a `--bound`, and where the scope
/// takes only sizes that are known.
Dim measured_size(Scope& scope, Expr x, std::optional<Dim> most = {});

/// Like `measured_size`, and checks that `x` is at most `most`. The check's message is `excess`. A
/// constant may be negative.
Dim size_up_to(Scope& scope, Expr x, Dim most, const std::string& excess);

/// The number of elements that an op has kept, as a size. Any scope takes it.
Dim measured_count(Scope& scope, Expr count, Dim most);

/// An extent that is bounded already, as a size. No `--bound` applies to it.
Dim measured_extent(Scope& scope, Expr extent, Dim most);

/// The bound for `what` at the node that is being built: the model's `own`, or a lower one of the
/// user's. It fails if neither is small enough.
Int bound_for_node(Scope& scope, double own, std::string_view what);

/// Fails the runs in which `size` is over a bound of the user's, with the advice to raise that.
void enforce_bound(Graph& graph, Dim size, Int bound);

/// Removes the measuring of sizes that nothing has come to use, and what only that read.
void remove_unused_measures(Graph& graph);

/// The positions of the true ones among the flattened `flags`, as int64.
Expr positions_of(Scope& scope, Expr flags);

}  // namespace tfc
