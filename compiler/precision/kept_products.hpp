// The products, and the gathers from tables, that `--keep` names. A pattern is a shell's, and
// matches a node's whole name or any of its parts between slashes. With a + at its end, it also
// takes in all that follows those nodes.
#pragma once

#include <set>

#include "compiler/ir/named_graph.hpp"

namespace tfc {

std::set<NodeId> kept_products(const Graph& graph, const std::vector<std::string>& patterns);

/// The results of the nodes that a pattern with a + matches, and all that is computed from those.
std::set<ValueId> kept_tensors(const Graph& graph, const std::vector<std::string>& patterns);

/// Fails if a pattern matches no product of any entry or, with a +, no node.
void check_kept_nodes(std::span<const NamedGraph> entries,
                      const std::vector<std::string>& patterns);

}  // namespace tfc
