#include "compiler/frontends/tensorflow/analysis/likely_outputs.hpp"

#include <algorithm>

#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {

std::vector<TensorRef> likely_outputs(const Model& model) {
  const std::vector<NodeDef>& nodes = model.nodes;
  std::vector<bool> is_read(nodes.size());
  for (const NodeDef& node : nodes) {
    for (const TensorRef input : node.inputs) is_read[input.node] = true;
    for (const Int input : node.control_inputs) is_read[input] = true;
  }
  std::vector<TensorRef> outputs;
  for (Int number = 0; number < std::ssize(nodes); ++number) {
    const NodeDef& node = nodes[number];
    // tf.cond leaves unread Identity nodes on its Switch, to hang control edges on.
    const bool is_pivot = node.op == "Identity" && !node.inputs.empty() &&
                          has_role(nodes[node.inputs[0].node], kSwitch);
    if (!node.is_top_level || is_pivot || has_role(node, kFillsTable | kNeverOutput)) continue;
    if (!node.stand_ins) {
      if (!is_read[number]) outputs.push_back({.node = number});
    } else if (std::ranges::none_of(*node.stand_ins,
                                    [&](TensorRef result) { return is_read[result.node]; })) {
      for (const Int index : iota(std::ssize(*node.stand_ins)))
        outputs.push_back({.node = number, .index = index});
    }
  }
  return outputs;
}

}  // namespace tfc::tf
