#include "compiler/frontends/tensorflow/analysis/frames.hpp"

#include <algorithm>
#include <queue>
#include <ranges>
#include <unordered_map>

#include "compiler/build/scope/constant.hpp"
#include "compiler/contract/limits.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "schema/plan_file.hpp"

namespace tfc::tf {
namespace {

constexpr Int kTopLevel = -1;

/// A member's number here is its node's, and loops follow the nodes. Enter and Exit belong to their
/// loop.
class FrameFinder {
 public:
  explicit FrameFinder(const Dependencies& dependencies)
      : dependencies_(&dependencies),
        nodes_(dependencies.model().nodes),
        frame_(nodes_.size(), kUnplaced) {}

  Frames run(const std::vector<TensorRef>& outputs) {
    const Ints needed = dependencies_->needed(outputs);
    for (const Int node : needed) place(node);
    for (const TensorRef output : outputs) {
      require(frame_[output.node] == kUnplaced || frame_of_results(output.node) == kTopLevel,
              "output '{}' lies inside a loop; choose one of the loop's results with --output",
              nodes_[output.node].name);
    }
    for (const Int node : needed) add_to_loop(node);
    for (const Int node : needed) {
      if (has_role(nodes_[node], kExit)) add_exit(node);
    }
    link(needed);
    sort(needed);
    for (LoopFrame& loop : frames_.loops) split(loop);
    return std::move(frames_);
  }

 private:
  static constexpr Int kUnplaced = -2;

  void check(bool holds, Int node, std::string_view problem) const {
    require(holds, "node '{}' ({}): {}; cut the model only outside its loops, or save it again",
            nodes_[node].name, nodes_[node].op, problem);
  }

  Int first_loop_member() const { return std::ssize(nodes_); }
  Int frame_of_results(Int node) const {
    return has_role(nodes_[node], kExit) ? parents_[frame_[node]] : frame_[node];
  }

  bool encloses(Int outer, Int inner) const {
    while (inner != outer && inner != kTopLevel) inner = parents_[inner];
    return inner == outer;
  }

  void place(Int node) {
    Int frame = kTopLevel;
    for (const Int source : dependencies_->sources(node)) {
      if (dependencies_->leads_back(source, node)) continue;
      require(frame_[source] != kUnplaced,
              "node '{}' depends on itself, but not through a loop; save the model again",
              nodes_[source].name);
      const Int other = frame_of_results(source);
      if (encloses(frame, other)) frame = other;
      check(encloses(other, frame), node, "its inputs lie in different loops");
    }
    check(frame != kTopLevel || !has_role(nodes_[node], kExit), node, "it lies in no loop");
    frame_[node] = has_role(nodes_[node], kEnter) ? entered(node, frame) : frame;
  }

  Int entered(Int enter, Int from) {
    const auto [known, is_new] =
        numbers_.emplace(nodes_[enter].string("frame_name"), parents_.size());
    if (is_new) {
      parents_.push_back(from);
      frames_.loops.emplace_back();
      Int depth = 1;
      for (Int outer = from; outer != kTopLevel; outer = parents_[outer]) ++depth;
      check_limit(depth, kMaxLoopDepth, "nested loops");
    }
    check(encloses(from, parents_[known->second]), enter,
          "its loop is entered from different loops");
    return known->second;
  }

  /// The Merge whose value reaches `tensor` from one side of a Switch on the loop's condition.
  Int variable_behind(TensorRef tensor, Int side, const LoopFrame& loop) const {
    const Model& model = dependencies_->model();
    const TensorRef switched = model.source_of(tensor);
    const NodeDef& node = nodes_[switched.node];
    const bool is_switched = has_role(node, kSwitch) && switched.index == side &&
                             node.inputs.size() == 2 &&
                             model.source_of(node.inputs[1]).node == loop.condition;
    return is_switched ? model.source_of(node.inputs[0]).node : -1;
  }

  void add_to_loop(Int number) {
    const NodeDef& node = nodes_[number];
    const Ints sources = dependencies_->sources(number);
    const auto next = std::ranges::find_if(
        sources, [&](Int source) { return dependencies_->leads_back(source, number); });
    if (!has_role(node, kEnter) && !has_role(node, kLoopCondition) && next == sources.end()) return;
    check(frame_[number] != kTopLevel, number, "it lies in no loop");
    LoopFrame& loop = frames_.loops[frame_[number]];
    if (has_role(node, kEnter)) {
      loop.enters.push_back(number);
    } else if (has_role(node, kLoopCondition)) {
      check(std::exchange(loop.condition, number) < 0, number, "its loop has two conditions");
    } else {
      const Int enter = next == sources.begin() ? sources.back() : sources.front();
      check(sources.size() == 2 && node.inputs.size() == 2 && has_role(nodes_[enter], kEnter) &&
                frame_[*next] == frame_[number] && nodes_[*next].inputs.size() == 1,
            number, "it must join an Enter and a NextIteration of one loop");
      variable_numbers_[number] = std::ssize(loop.variables);
      loop.variables.push_back({.enter = enter, .merge = number, .next = *next});
    }
  }

  void add_exit(Int number) {
    LoopFrame& loop = frames_.loops[frame_[number]];
    const NodeDef& node = nodes_[number];
    const Int merge = node.inputs.size() == 1 && node.control_inputs.empty()
                          ? variable_behind(node.inputs[0], 0, loop)
                          : -1;
    check(variable_numbers_.contains(merge) && frame_[merge] == frame_[number], number,
          "it must give a variable of its loop");
    loop.exits[number] = variable_numbers_.at(merge);
  }

  /// Edges into and out of a loop become edges of its member.
  void link(const Ints& needed) {
    sources_.resize(nodes_.size() + parents_.size());
    for (const Int node : needed) {
      for (const Int source : dependencies_->sources(node)) {
        if (dependencies_->leads_back(source, node)) continue;
        Int reader = node;
        for (Int frame = frame_[node]; frame != frame_of_results(source); frame = parents_[frame])
          reader = first_loop_member() + frame;
        sources_[reader].push_back(
            has_role(nodes_[source], kExit) ? first_loop_member() + frame_[source] : source);
      }
    }
  }

  /// Orders the members. One that may assign a variable comes as late as it can, so that a read
  /// follows it only if the model says so.
  void sort(Ints members) {
    for (const Int loop : iota(std::ssize(parents_))) members.push_back(first_loop_member() + loop);
    std::vector<Ints> readers(sources_.size());
    Ints waiting(sources_.size());
    std::priority_queue<std::pair<bool, Int>, std::vector<std::pair<bool, Int>>, std::greater<>>
        ready;
    const auto push = [&](Int member) {
      ready.emplace(member >= first_loop_member() || has_role(nodes_[member], kAssigns | kScatters),
                    member);
    };
    for (const Int member : members) {
      for (const Int source : sources_[member]) readers[source].push_back(member);
      waiting[member] = std::ssize(sources_[member]);
      if (waiting[member] == 0) push(member);
    }
    position_.resize(sources_.size());
    for (Int position = 0; !ready.empty(); ++position) {
      const Int member = ready.top().second;
      ready.pop();
      position_[member] = position;
      if ((member < first_loop_member() ? frame_[member]
                                        : parents_[member - first_loop_member()]) == kTopLevel)
        frames_.top_level.push_back(as_member(member));
      for (const Int reader : readers[member]) {
        if (--waiting[reader] == 0) push(reader);
      }
    }
    for (const auto& [number, loop] : std::views::enumerate(frames_.loops)) {
      check(waiting[first_loop_member() + number] == 0, loop.enters[0],
            "its loop depends on itself");
      check(loop.condition >= 0, loop.enters[0], "its loop has no condition");
    }
  }

  FrameMember as_member(Int member) const {
    return member < first_loop_member()
               ? FrameMember{.number = member}
               : FrameMember{.number = member - first_loop_member(), .is_loop = true};
  }

  /// What leads from the loop's variables to `pending`.
  std::set<Int> members_before(Ints pending, const LoopFrame& loop) const {
    std::set<Int> found;
    while (!pending.empty()) {
      const Int member = pending.back();
      pending.pop_back();
      const bool is_given = variable_numbers_.contains(member) ||
                            (member < first_loop_member() && has_role(nodes_[member], kEnter));
      if (is_given || !found.insert(member).second) continue;
      for (const Int source : sources_[member]) {
        if (source != loop.condition) pending.push_back(source);
      }
    }
    return found;
  }

  std::vector<FrameMember> in_order(const std::set<Int>& found) const {
    Ints numbers(found.begin(), found.end());
    std::ranges::sort(numbers, {}, [&](Int member) { return position_[member]; });
    std::vector<FrameMember> members;
    for (const Int member : numbers) members.push_back(as_member(member));
    return members;
  }

  Int increment_of(const LoopVariable& variable, const LoopFrame& loop) const {
    const Model& model = dependencies_->model();
    const NodeDef& sum = nodes_[model.source_of(nodes_[variable.next].inputs[0]).node];
    if ((sum.op != "Add" && sum.op != "AddV2") || sum.inputs.size() != 2 ||
        variable_behind(sum.inputs[0], 1, loop) != variable.merge)
      return 0;
    const NodeDef& term = nodes_[model.source_of(sum.inputs[1]).node];
    const Attribute* value = term.op == "Const" ? term.find("value") : nullptr;
    if (value == nullptr || !value->tensor) return 0;
    try {
      const Constant step = value->tensor();
      if (step.type == Type{DType::I32, {}}) return step.data->as<std::int32_t>()[0];
      return step.type == Type{DType::I64, {}} ? step.data->as<Int>()[0] : 0;
    } catch (const Failure&) {
      // Lowering the node reports that, if it is reached.
      return 0;
    }
  }

  void split(LoopFrame& loop) const {
    Ints nexts;
    for (LoopVariable& variable : loop.variables) {
      nexts.push_back(variable.next);
      variable.is_invariant =
          variable_behind(nodes_[variable.next].inputs[0], 1, loop) == variable.merge;
      variable.increment = increment_of(variable, loop);
    }
    const std::set<Int> test = members_before({loop.condition}, loop);
    const std::set<Int> body = members_before(nexts, loop);
    // What both need is computed twice.
    for (const Int member : test) {
      if (member < first_loop_member() && body.contains(member))
        check(!has_role(nodes_[member], kAssigns), member,
              "both the test and the body of its loop read it");
    }
    loop.test = in_order(test);
    loop.body = in_order(body);
  }

  const Dependencies* dependencies_;
  std::span<const NodeDef> nodes_;
  Frames frames_;
  /// The innermost loop around each node, and around each loop.
  Ints frame_;
  Ints parents_;
  std::unordered_map<std::string, Int> numbers_;
  /// Each loop variable's place in its loop, by its Merge.
  std::unordered_map<Int, Int> variable_numbers_;
  std::vector<Ints> sources_;
  Ints position_;
};

}  // namespace

Frames find_frames(const Dependencies& dependencies, const std::vector<TensorRef>& outputs) {
  return FrameFinder(dependencies).run(outputs);
}

}  // namespace tfc::tf
