// The bounds that `--bound` puts on sizes which the data decide.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "compiler/build/scope/slice_lengths.hpp"
#include "support/integers.hpp"

namespace tfc {

/// What `--bound` says.
struct UserBounds {
  /// Applies to the sizes that the model does not bound. If there are none, it applies to all.
  std::optional<Int> general;
  std::map<std::string, Int> by_node;
};

/// The user's bounds and which of them have applied. All scopes of an import share one.
struct BoundsInUse {
  UserBounds given;
  bool general_is_for_all = false;
  bool general_is_used = false;
  std::set<std::string> used_nodes;
  /// The nodes to which a bound of their own would apply.
  std::set<std::string> asking_nodes;
  SliceLengths slice_lengths;

  /// The user's bound for a size of this node's, if one applies.
  std::optional<Int> for_node(const std::string& node, bool has_own_bound);
  /// If no size has needed the general bound, makes it hold for all. Returns whether that is new.
  bool extend_general();
};

/// If a tensor may be huge, and far larger than the inputs, because of a size that the data decide:
/// a note that names the node, and the `--bound` that makes the arena smaller.
std::optional<std::string> advice_on_bounds(const Graph& graph, const BoundsInUse& bounds);

/// Refuses `node` for the lack of a bound on `what`.
[[noreturn]] void ask_for_bound(const std::string& node, std::string_view what);

}  // namespace tfc
