#include "compiler/precision/kept_products.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

bool matches_any_node(const std::string& pattern, const std::vector<std::string>& names) {
  const std::string within_slashes = "*/" + pattern + "/*";
  return std::ranges::any_of(names, [&](const std::string& name) {
    return fnmatch(within_slashes.c_str(), ("/" + name + "/").c_str(), 0) == 0;
  });
}

bool is_float_product(const Graph& graph, const Node& node) {
  return node.op.is_product() && is_float(graph.value(node.inputs[0]).type.dtype);
}

void add_product_names(const Graph& graph, std::vector<std::string>& names) {
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.body) add_product_names(*node.body, names);
    if (is_float_product(graph, node)) names.append_range(node.origin.sources);
  }
}

}  // namespace

std::set<NodeId> kept_products(const Graph& graph, const std::vector<std::string>& patterns) {
  std::set<NodeId> kept;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    for (const std::string& pattern : patterns) {
      if (is_float_product(graph, node) && matches_any_node(pattern, node.origin.sources))
        kept.insert(id);
    }
  }
  return kept;
}

void check_kept_nodes(std::span<const NamedGraph> entries,
                      const std::vector<std::string>& patterns) {
  constexpr Int kMostNamed = 3;
  std::vector<std::string> names;
  for (const NamedGraph& entry : entries) add_product_names(entry.graph, names);
  for (const std::string& pattern : patterns) {
    require(!names.empty(), "the model has no product in floats for --keep to match; leave it out");
    require(matches_any_node(pattern, names),
            "--keep '{}' matches no convolution or matrix product; give a name such as '{}', a "
            "part of one between slashes, or a pattern with *",
            pattern, join(names | std::views::take(kMostNamed), "', '"));
  }
}

}  // namespace tfc
