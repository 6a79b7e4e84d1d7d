#include "compiler/frontends/tensorflow/analysis/dependencies.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {

Dependencies Dependencies::narrowed_to(const std::vector<TensorRef>& outputs) const {
  Dependencies narrowed(*model_, cuts_);
  for (const auto& [number, node] : std::views::enumerate(model_->nodes)) {
    if (node.reads_after) narrowed.unneeded_reads_.insert(number);
  }
  // A read that is needed must keep its place before a later write, so it is waited for again.
  for (bool has_grown = !narrowed.unneeded_reads_.empty(); has_grown;) {
    std::vector<bool> is_needed(model_->nodes.size());
    for (const Int number : narrowed.needed(outputs)) is_needed[number] = true;
    const auto is_in_use = [&](Int read) {
      const auto& results = model_->nodes[read].stand_ins;
      return is_needed[read] || (results && std::ranges::any_of(*results, [&](TensorRef result) {
                                   return is_needed[result.node];
                                 }));
    };
    has_grown = std::erase_if(narrowed.unneeded_reads_, is_in_use) > 0;
  }
  return narrowed;
}

std::span<const TensorRef> Dependencies::data_inputs(Int node) const {
  const NodeDef& stored = model_->nodes[node];
  if (stored.stand_ins) return {};
  const std::span<const TensorRef> all = stored.inputs;
  const Int count = facts_of(stored).data_inputs.value_or(std::ssize(all));
  return all.first(std::min(count, std::ssize(all)));
}

Ints Dependencies::control_inputs(Int node) const {
  Ints controls = model_->nodes[node].control_inputs;
  std::set<Int> passed;
  for (std::size_t next = 0; next < controls.size(); ++next) {
    if (unneeded_reads_.contains(controls[next]) && passed.insert(controls[next]).second)
      controls.append_range(model_->nodes[controls[next]].reads_after.value());
  }
  std::erase_if(controls, [&](Int control) {
    const auto cut = cuts_.lower_bound({.node = control});
    return passed.contains(control) || (cut != cuts_.end() && cut->node == control);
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
  return has_role(model_->nodes[source], kNextIteration) && has_role(model_->nodes[node], kMerge);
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
