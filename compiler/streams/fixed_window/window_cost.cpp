#include "compiler/streams/fixed_window/window_cost.hpp"

#include <algorithm>

#include "compiler/streams/frame/frame_graph.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

/// At the greatest sizes, and with no loop.
double flops_in(const Graph& graph) {
  const auto greatest = [&](const ValueIds& ids) {
    Vector<Type> types;
    for (const SymbolicType& type : graph.types(ids))
      types.push_back({type.dtype, type.shape.most()});
    return types;
  };
  double flops = 0;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    flops += flops_of(node.op.with_sizes([](Dim size) { return size.most(); }),
                      greatest(node.inputs), greatest(node.outputs));
  }
  return flops;
}

}  // namespace

std::vector<std::string> notes_on(const RepeatedWork& work, const Graph& window, const Graph& frame,
                                  double new_share) {
  for (const NodeId id : frame.ordered_nodes()) {
    if (frame.node(id).body && new_share < 1)
      return {text("each frame runs the loop at {} on the whole window", name_of(frame.node(id)))};
  }
  const double share = flops_in(frame) / std::max(flops_in(window), 1.0);
  if (share <= 2 * new_share) return {};
  std::vector<std::string> causes;
  if (work.has_edges) causes.emplace_back("what padding reaches is computed anew");
  if (work.first_whole != nullptr)
    causes.push_back(
        text("from {} on the model runs on the stored window", name_of(*work.first_whole)));
  return {text("a frame is {:.0f}% of the window, but takes {:.0f}% of its arithmetic: {}",
               100 * new_share, 100 * share, join(causes, ", and "))};
}

}  // namespace tfc::streams
