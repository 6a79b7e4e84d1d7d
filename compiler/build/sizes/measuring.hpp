// Turns integers that only a run knows into sizes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "compiler/ir/expr.hpp"

namespace tfc::tf {

class Scope;

/// What `--bound` says.
struct UserBounds {
  /// For the sizes to which the model gives none; or, if it gives all one, for all.
  std::optional<Int> general;
  std::map<std::string, Int> by_node;
};

/// Those of one import, which all its scopes share.
struct BoundsInUse {
  UserBounds given;
  bool general_is_for_all = false;
  bool general_is_used = false;
  std::set<std::string> used_nodes;

  /// The user's bound for a size of this node's, if one applies.
  std::optional<Int> for_node(const std::string& node, bool has_own_bound);
};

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

/// Refuses `node` for the lack of a bound on `what`.
[[noreturn]] void ask_for_bound(const std::string& node, std::string_view what);

}  // namespace tfc::tf
