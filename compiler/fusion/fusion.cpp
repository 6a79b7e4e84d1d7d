#include "compiler/fusion/fusion.hpp"

#include <algorithm>
#include <queue>
#include <set>

#include "compiler/fusion/exact_sums.hpp"

namespace tfc {
namespace {

constexpr std::size_t kLongestEpilogue = 24;
constexpr std::size_t kLargestGroup = 64;

/// Only a group's last node has readers outside it, so no merge makes a cycle, and the group can
/// run in that node's place.
struct Group {
  NodeIds nodes;
  double cost = 0;
};

struct Merge {
  double gain = 0;
  Ints parts;
  Group merged;

  bool operator<(const Merge& other) const {
    return std::tie(gain, other.parts) < std::tie(other.gain, parts);
  }
};

class Fuser {
 public:
  Fuser(const Graph& graph, const CompileOptions& options)
      : graph_(&graph),
        options_(&options),
        order_(graph.ordered_nodes()),
        needs_exact_sums_(needs_exact_sums(graph, options.target.isa)),
        position_(graph.mark().nodes),
        group_of_(graph.mark().nodes, kNone) {
    for (Int i = 0; i < std::ssize(order_); ++i) position_[order_[i]] = i;
  }

  std::vector<BoundStep> run() {
    if (options_->optimizes) {
      for (const NodeId id : order_) {
        if (!node(id).op.is<Elementwise>() && !node(id).op.is_view() && group_of_[id] == kNone)
          grow_from(id);
      }
    }
    for (const NodeId id : order_) {
      if (group_of_[id] == kNone)
        add_group({.nodes = {id}, .cost = node(id).op.is_view() ? 0 : best({id}).offer.cost});
    }
    if (options_->optimizes) merge_neighbours();

    std::vector<BoundStep> steps;
    for (const NodeId id : order_) {
      // The two gradients of a convolution's parameters share a step, which waits for neither.
      const NodeIds& nodes = groups_[group_of_[id]].nodes;
      if (id == (is_pair(nodes) ? std::ranges::min(nodes, {}, by_position()) : nodes.back()))
        add_step(nodes, steps);
    }
    return steps;
  }

 private:
  const Node& node(NodeId id) const { return graph_->node(id); }
  std::function<Int(NodeId)> by_position() const {
    return [this](NodeId id) { return position_[id]; };
  }
  Choice best(const NodeIds& nodes) const {
    return allowed_choices(bind(nodes).step, *options_).front();
  }
  BoundStep bind(const NodeIds& nodes) const {
    BoundStep bound(*graph_, nodes);
    bound.step.allows_winograd =
        options_->allows_winograd &&
        std::ranges::none_of(nodes, [&](NodeId id) { return needs_exact_sums_[id]; });
    return bound;
  }

  /// Under `--onednn always`, no merge may take an op from oneDNN.
  bool obeys_policy(const NodeIds& nodes, const Choice& choice) const {
    if (options_->onednn != OnednnPolicy::kAlways || choice.kernel->is_onednn) return true;
    return std::ranges::none_of(nodes, [&](NodeId id) { return best({id}).kernel->is_onednn; });
  }

  Int add_group(Group group) {
    for (const NodeId id : group.nodes) group_of_[id] = std::ssize(groups_);
    groups_.push_back(std::move(group));
    return std::ssize(groups_) - 1;
  }

  /// An epilogue should store codes, not the floats that they stand for.
  void leave_widening_to_readers(NodeIds& nodes) const {
    const auto dtype_of = [&](NodeId id) { return graph_->value(node(id).outputs[0]).type.dtype; };
    const auto is_constant = [&](ValueId id) { return graph_->value(id).constant != nullptr; };
    for (std::size_t kept = nodes.size(); kept > 1; --kept) {
      const Node& last = node(nodes[kept - 1]);
      if (std::ranges::count_if(last.inputs, std::not_fn(is_constant)) > 1 ||
          dtype_of(nodes[kept - 1]) != DType::F32)
        return;
      const Node& before = node(nodes[kept - 2]);
      const bool is_narrowed =
          before.op.is(Function::Quantize) ||
          (before.op.is(Function::Cast) && dtype_of(nodes[kept - 2]) == DType::BF16);
      if (is_narrowed && last.inputs == before.outputs && node(nodes[0]).op.sums() != Sums::Alike)
        return nodes.resize(kept - 1);
    }
  }

  /// Gives `anchor` the longest run of following elementwise nodes that a fast kernel takes.
  void grow_from(NodeId anchor) {
    NodeIds nodes = {anchor};
    std::set<Int> frontier;
    while (node(anchor).outputs.size() == 1 && nodes.size() <= kLongestEpilogue) {
      const Value& result = graph_->value(node(nodes.back()).outputs[0]);
      for (const NodeId reader : result.readers) {
        if (reader == kNone || group_of_[reader] != kNone || !node(reader).op.is<Elementwise>())
          continue;
        const bool keeps_shape =
            graph_->value(node(reader).outputs[0]).type.shape == result.type.shape;
        if (keeps_shape && node(reader).origin.guard == node(anchor).origin.guard)
          frontier.insert(position_[reader]);
      }
      if (frontier.empty()) break;
      nodes.push_back(order_[frontier.extract(frontier.begin()).value()]);
    }
    leave_widening_to_readers(nodes);
    for (;; nodes.pop_back()) {
      if (nodes.size() > 1 && !BoundStep(*graph_, nodes).step.has_one_output()) continue;
      const Choice choice = best(nodes);
      if (nodes.size() > 1 && (!choice.is_fast() || !obeys_policy(nodes, choice))) continue;
      add_group({.nodes = nodes, .cost = choice.offer.cost});
      return;
    }
  }

  /// The groups whose results only `group` reads.
  Ints feeders_of(Int group) const {
    std::set<Int> feeders;
    const NodeIds& nodes = groups_[group].nodes;
    for (const NodeId id : nodes) {
      for (const ValueId input : node(id).inputs) {
        const NodeId producer = graph_->value(input).producer;
        if (producer == kNone || group_of_[producer] == group) continue;
        const bool is_private = std::ranges::all_of(
            graph_->value(input).readers,
            [&](NodeId reader) { return std::ranges::contains(nodes, reader); });
        if (is_private && node(producer).outputs.size() == 1 && !node(producer).op.is_view() &&
            node(producer).origin.guard == node(id).origin.guard) {
          feeders.insert(group_of_[producer]);
        }
      }
    }
    return {feeders.begin(), feeders.end()};
  }

  /// A feeder goes first, unless it is elementwise ops for an epilogue. It then becomes part of
  /// that.
  NodeIds joined(const NodeIds& feeder, NodeIds nodes) const {
    const auto is_elementwise = [&](NodeId id) { return node(id).op.is<Elementwise>(); };
    auto place = nodes.begin();
    if (!feeder.empty() && std::ranges::all_of(feeder, is_elementwise)) {
      const Value& fed = graph_->value(node(feeder.back()).outputs[0]);
      const auto reader = std::ranges::find_first_of(nodes, fed.readers);
      const bool follows_anchor = !std::all_of(nodes.begin(), reader, is_elementwise);
      if (reader != nodes.end() && follows_anchor && is_elementwise(*reader) &&
          graph_->value(node(*reader).outputs[0]).type.shape == fed.type.shape)
        place = reader;
    }
    nodes.insert_range(place, feeder);
    return nodes;
  }

  void consider(const Ints& parts) {
    Merge merge{.parts = parts};
    for (const Int part : parts) {
      merge.gain += groups_[part].cost;
      merge.merged.nodes = joined(merge.merged.nodes, groups_[part].nodes);
    }
    if (merge.merged.nodes.size() > kLargestGroup || node(merge.merged.nodes.back()).op.is_view())
      return;
    const Choice choice = best(merge.merged.nodes);
    if (!obeys_policy(merge.merged.nodes, choice)) return;
    merge.merged.cost = choice.offer.cost;
    merge.gain -= choice.offer.cost;
    const bool is_chain = std::ranges::all_of(
        merge.merged.nodes, [&](NodeId id) { return node(id).op.is<Elementwise>(); });
    // A chain on one shape becomes one step, even where short rows make the estimate a little
    // worse.
    const auto shape_of = [&](Int part) {
      return graph_->value(node(groups_[part].nodes.back()).outputs[0]).type.shape;
    };
    if (is_chain && choice.is_fast() && shape_of(parts.front()) == shape_of(parts.back()))
      merge.gain = std::max(merge.gain, 1.0);
    if (merge.gain > 0 && (choice.is_fast() || is_chain)) merges_.push(std::move(merge));
  }

  /// Three at once too, since a kernel may take three stages and no two of them.
  void consider_feeders(Int group) {
    for (const Int feeder : feeders_of(group)) {
      consider({feeder, group});
      for (const Int earlier : feeders_of(feeder)) consider({earlier, feeder, group});
    }
  }

  bool is_current(Int group) const { return group_of_[groups_[group].nodes[0]] == group; }

  void merge_neighbours() {
    for (Int group = 0; group < std::ssize(groups_); ++group) consider_feeders(group);
    while (!merges_.empty()) {
      const Merge merge = merges_.top();
      merges_.pop();
      if (!std::ranges::all_of(merge.parts, [&](Int part) { return is_current(part); })) continue;
      const Int group = add_group(merge.merged);
      consider_feeders(group);
      for (const ValueId output : node(merge.merged.nodes.back()).outputs) {
        const NodeIds& readers = graph_->value(output).readers;
        if (!readers.empty() && readers[0] != kNone) consider_feeders(group_of_[readers[0]]);
      }
    }
    for (const NodeId id : order_) {
      if (node(id).op.is<ConvolutionFilterGradient>()) pair_with_bias_gradient(id);
    }
  }

  bool is_pair(const NodeIds& nodes) const {
    return nodes.size() == 2 && node(nodes[0]).op.is<ConvolutionFilterGradient>() &&
           node(nodes[1]).op.is<Reduce>();
  }

  void pair_with_bias_gradient(NodeId filter_gradient) {
    const auto is_alone = [&](NodeId id) { return groups_[group_of_[id]].nodes.size() == 1; };
    for (const NodeId other : graph_->value(node(filter_gradient).inputs[1]).readers) {
      const NodeIds pair = {filter_gradient, other};
      if (other == kNone || !is_pair(pair) || !is_alone(filter_gradient) || !is_alone(other))
        continue;
      // Beside a portable filter gradient, a fast sum would gain nothing.
      if (node(other).origin.guard == node(filter_gradient).origin.guard &&
          can_run_at(filter_gradient, other) &&
          (best(pair).is_fast() || !best({filter_gradient}).is_fast()))
        add_group({.nodes = pair});
    }
  }

  /// Whether what `id` reads is there when `place` runs, or is only views of what is.
  bool can_run_at(NodeId id, NodeId place) const {
    return std::ranges::all_of(node(id).inputs, [&](ValueId input) {
      const NodeId producer = graph_->value(input).producer;
      return producer == kNone || position_[producer] < position_[place] ||
             (node(producer).op.is_view() && can_run_at(producer, place));
    });
  }

  /// Adds the step, after any views that it needs sooner than their places.
  void add_step(const NodeIds& nodes, std::vector<BoundStep>& steps) {
    if (!emitted_.insert(nodes.back()).second) return;
    for (const ValueId input : node(nodes[0]).inputs) {
      const NodeId producer = graph_->value(input).producer;
      if (producer != kNone && node(producer).op.is_view()) add_step({producer}, steps);
    }
    steps.push_back(bind(nodes));
  }

  const Graph* graph_;
  const CompileOptions* options_;
  NodeIds order_;
  std::vector<bool> needs_exact_sums_;
  Ints position_;
  Ints group_of_;
  std::vector<Group> groups_;
  std::priority_queue<Merge> merges_;
  std::set<NodeId> emitted_;
};

}  // namespace

std::vector<BoundStep> fuse(const Graph& graph, const CompileOptions& options) {
  return Fuser(graph, options).run();
}

}  // namespace tfc
