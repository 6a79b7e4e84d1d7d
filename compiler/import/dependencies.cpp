#include "compiler/import/dependencies.hpp"

#include <algorithm>
#include <ranges>

namespace tfc::tf {

std::span<const TensorRef> Dependencies::data_inputs(Int node) const {
  const Node& stored = model_->nodes[node];
  if (stored.stand_ins || stored.op == "PrintV2") return {};
  const bool needs_first_only = stored.op == "Assert" || stored.op == "Print";
  const std::span<const TensorRef> all = stored.inputs;
  return needs_first_only && !all.empty() ? all.first(1) : all;
}

Ints Dependencies::control_inputs(Int node) const {
  Ints controls = model_->nodes[node].control_inputs;
  std::erase_if(controls, [&](Int control) {
    const auto cut = cuts_.lower_bound({.node = control});
    return cut != cuts_.end() && cut->node == control;
  });
  return controls;
}

Ints Dependencies::sources(Int node) const {
  Ints nodes = control_inputs(node);
  for (const TensorRef input : data_inputs(node)) {
    if (!cuts_.contains(input)) nodes.push_back(input.node);
  }
  return nodes;
}

bool Dependencies::leads_back(Int source, Int node) const {
  return model_->nodes[source].op == "NextIteration" && model_->nodes[node].op == "Merge";
}

Ints Dependencies::needed(const std::vector<TensorRef>& roots,
                          const std::function<bool(Int)>& wanted) const {
  Ints starts;
  for (const TensorRef root : roots) {
    if (!cuts_.contains(root)) starts.push_back(root.node);
  }
  Ints order;
  std::vector<bool> is_seen(model_->nodes.size());
  std::vector<std::pair<Int, bool>> pending;
  for (std::size_t next = 0; next < starts.size() || !pending.empty();) {
    if (pending.empty()) pending.emplace_back(starts[next++], false);
    const auto [node, has_sources] = pending.back();
    pending.pop_back();
    if (has_sources) order.push_back(node);
    if (has_sources || is_seen[node] || !wanted(node)) continue;
    is_seen[node] = true;
    pending.emplace_back(node, true);
    for (const Int source : sources(node) | std::views::reverse) {
      if (leads_back(source, node)) {
        starts.push_back(source);
      } else {
        pending.emplace_back(source, false);
      }
    }
  }
  return order;
}

}  // namespace tfc::tf
