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

bool has_float_weights(const Graph& graph, const Node& node) {
  const bool reads_table = node.op.is<Gather>() && graph.value(node.inputs[0]).constant;
  return (node.op.is_product() || reads_table) && is_float(graph.value(node.inputs[0]).type.dtype);
}

bool takes_followers(const std::string& pattern) { return pattern.ends_with('+'); }

std::string without_plus(const std::string& pattern) {
  return pattern.substr(0, pattern.size() - 1);
}

struct NodeNames {
  std::vector<std::string> all;
  std::vector<std::string> products;

  void add(const Graph& graph) {
    for (const NodeId id : graph.ordered_nodes()) add(graph, graph.node(id));
  }

  void add(const Graph& graph, const Node& node) {
    if (node.body) add(*node.body);
    all.append_range(node.origin.sources);
    if (has_float_weights(graph, node)) products.append_range(node.origin.sources);
  }
};

/// Adds what this run computes from `values`, and the state that the next run reads of that.
void add_followers(const Graph& graph, std::set<ValueId>& values) {
  const auto is_known = [&](ValueId value) { return values.contains(value); };
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (std::ranges::any_of(node.inputs, is_known)) values.insert_range(node.outputs);
  }
  for (const NamedValue& output : graph.outputs()) {
    if (!output.is_state() || !is_known(output.value)) continue;
    for (const NamedValue& input : graph.inputs()) {
      if (input.is_state() && input.name == output.name) values.insert(input.value);
    }
  }
}

}  // namespace

std::set<ValueId> kept_tensors(const Graph& graph, const std::vector<std::string>& patterns) {
  std::set<ValueId> kept;
  for (const std::string& pattern : patterns | std::views::filter(takes_followers)) {
    for (const NodeId id : graph.ordered_nodes()) {
      NodeNames names;
      names.add(graph, graph.node(id));
      if (matches_any_node(without_plus(pattern), names.all))
        kept.insert_range(graph.node(id).outputs);
    }
  }
  for (std::size_t known = 0; known < kept.size();) {
    known = kept.size();
    add_followers(graph, kept);
  }
  return kept;
}

std::set<NodeId> kept_products(const Graph& graph, const std::vector<std::string>& patterns) {
  const std::set<ValueId> tensors = kept_tensors(graph, patterns);
  std::set<NodeId> kept;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (!has_float_weights(graph, node)) continue;
    const auto names_it = [&](const std::string& pattern) {
      return matches_any_node(pattern, node.origin.sources);
    };
    if (tensors.contains(node.outputs[0]) || std::ranges::any_of(patterns, names_it))
      kept.insert(id);
  }
  return kept;
}

void check_kept_nodes(std::span<const NamedGraph> entries,
                      const std::vector<std::string>& patterns) {
  constexpr Int kMostNamed = 3;
  NodeNames names;
  for (const NamedGraph& entry : entries) names.add(entry.graph);
  for (const std::string& pattern : patterns) {
    require(!names.products.empty(),
            "the model has no product in floats for --keep to match; leave it out");
    const bool is_of_any_node = takes_followers(pattern);
    require(is_of_any_node ? matches_any_node(without_plus(pattern), names.all)
                           : matches_any_node(pattern, names.products),
            "--keep '{}' matches no {}; give a name such as '{}', a part of one between slashes, "
            "or a pattern with *",
            pattern, is_of_any_node ? "node" : "convolution, matrix product or table",
            join(names.products | std::views::take(kMostNamed), "', '"));
  }
}

}  // namespace tfc
