// The products that `--keep` names. A pattern is a shell's, and matches a node's whole name or any
// of its parts between slashes.
#pragma once

#include <set>

#include "compiler/compile.hpp"

namespace tfc {

std::set<NodeId> kept_products(const Graph& graph, const std::vector<std::string>& patterns);

/// Fails if a pattern matches no product of any entry.
void check_kept_nodes(std::span<const NamedGraph> entries,
                      const std::vector<std::string>& patterns);

}  // namespace tfc
