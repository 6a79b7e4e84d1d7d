#include "compiler/ir/verifier.hpp"

#include <algorithm>

#include <sstream>
#include "support/failure.hpp"

namespace tfc {
namespace {

std::string line_of(const Graph& graph, const Node& node) {
  const auto names = [&](const ValueIds& ids) {
    std::vector<std::string> all;
    for (const ValueId id : ids)
      all.push_back(graph.value(id).constant ? to_string(graph.value(id).type) : text("%{}", id));
    return join(all);
  };
  std::string line = text("{} = {}({})", names(node.outputs), node.op.name(), names(node.inputs));
  if (!node.outputs.empty()) line += " : " + to_string(graph.value(node.outputs[0]).type);
  return node.origin.guard == kNone ? line : text("{} if %{}", line, node.origin.guard);
}

}  // namespace

void verify(const Graph& graph) {
  std::vector<bool> is_defined(graph.mark().values);
  std::vector<NodeIds> readers(graph.mark().values);
  for (const NamedValue& input : graph.inputs()) is_defined[input.value] = true;
  const auto read = [&](ValueId id, NodeId reader) {
    require(is_defined[id] || graph.value(id).constant, "%{} is read before it is defined", id);
    readers[id].push_back(reader);
  };
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    in_context([&] { return line_of(graph, node); },
               [&] {
                 require(!node.is_removed, "it was removed");
                 for (const ValueId value : values_read_by(node)) read(value, id);
                 require(
                     result_types(node.op, graph.types(node.inputs)) == graph.types(node.outputs),
                     "its results have the wrong types");
                 for (const ValueId value : node.outputs) is_defined[value] = true;
               });
  }
  for (const NamedValue& output : graph.outputs()) read(output.value, kNone);
  for (ValueId id = 0; id < graph.mark().values; ++id) {
    NodeIds listed = graph.value(id).readers;
    std::ranges::sort(listed);
    std::ranges::sort(readers[id]);
    require(listed == readers[id], "%{} lists the wrong readers", id);
  }
}

std::string to_string(const Graph& graph) {
  std::string lines;
  for (const auto& [name, id, initial] : graph.inputs())
    lines += text("%{} = input '{}' : {}\n", id, name, to_string(graph.value(id).type));
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    lines += line_of(graph, node) + "\n";
    std::istringstream body(node.body ? to_string(*node.body) : "");
    for (std::string line; std::getline(body, line);) lines += "  " + line + "\n";
  }
  for (const auto& [name, id, initial] : graph.outputs())
    lines += text("output '{}' = %{}\n", name, id);
  return lines;
}

}  // namespace tfc
