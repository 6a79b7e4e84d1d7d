#include "compiler/import/importer.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/import/inputs.hpp"
#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

/// The predicates of Switch nodes, each with the value under which a tensor exists.
using Conditions = std::map<ValueId, bool>;

enum class State : std::uint8_t {
  kLive,
  /// In a branch that is never taken.
  kDead,
  /// It, or something that it needs, could not be lowered. That matters only if an output needs it.
  kFailed,
};

struct Flow {
  State state = State::kFailed;
  Conditions conditions;
  Expr value;
};

struct Outcome {
  /// What a control edge from the node carries, and what its results do unless they are listed.
  Flow control;
  std::vector<Flow> results;
  /// If the fault is this node's own.
  std::optional<Failure> failure;
};

class Importer {
 public:
  explicit Importer(const Model& model) : model_(&model), outcomes_(model.nodes.size()) {}

  Imported run(const ImportRequest& request) {
    for (const InputRequest& input : request.inputs) {
      const TensorRef tensor = model_->find_tensor(input.name);
      require(!cuts_.contains(tensor), "input '{}' is given twice", input.name);
      cuts_[tensor] = add_input(*model_, tensor, input, imported_);
    }
    std::vector<TensorRef> outputs;
    for (const std::string& name : request.outputs) {
      if (!std::ranges::contains(outputs, model_->find_tensor(name)))
        outputs.push_back(model_->find_tensor(name));
    }
    if (outputs.empty()) outputs = model_->likely_outputs();
    require(!outputs.empty(), "the model has no evident output; name one with --output");

    const Ints order = needed_nodes(outputs, [](Int /*node*/) { return true; });
    // Placeholders first, so that the inputs are in the file's order.
    Ints placeholders = order;
    std::erase_if(placeholders,
                  [&](Int number) { return model_->nodes[number].op != "Placeholder"; });
    std::ranges::sort(placeholders);
    for (const Int number : placeholders) lower(number);
    for (const Int number : order) {
      if (model_->nodes[number].op != "Placeholder") lower(number);
    }
    report_failures(outputs);
    for (const TensorRef output : outputs) add_output(output);
    imported_.graph.set_origin({});
    imported_.graph.remove_unread({});
    return std::move(imported_);
  }

 private:
  bool is_cut(Int node) const {
    const auto found = cuts_.lower_bound({.node = node});
    return found != cuts_.end() && found->first.node == node;
  }

  /// An Assert's further inputs are only the text of its message.
  static std::span<const TensorRef> data_inputs(const Node& node) {
    return std::span(node.inputs)
        .first(node.op == "Assert" ? std::min<std::size_t>(1, node.inputs.size())
                                   : node.inputs.size());
  }

  /// The nodes that `roots` depend on through nodes that are `wanted`, each after its inputs.
  Ints needed_nodes(const std::vector<TensorRef>& roots,
                    const std::function<bool(Int)>& wanted) const {
    std::vector<std::pair<Int, bool>> pending;
    const auto push_all = [&](std::span<const TensorRef> tensors) {
      for (const TensorRef tensor : std::views::reverse(tensors)) {
        if (!cuts_.contains(tensor)) pending.emplace_back(tensor.node, false);
      }
    };
    push_all(roots);
    Ints order;
    std::vector<bool> is_seen(model_->nodes.size());
    while (!pending.empty()) {
      const auto [number, has_inputs] = pending.back();
      pending.pop_back();
      if (has_inputs) order.push_back(number);
      if (has_inputs || is_seen[number] || !wanted(number)) continue;
      is_seen[number] = true;
      pending.emplace_back(number, true);
      push_all(data_inputs(model_->nodes[number]));
      for (const Int control : model_->nodes[number].control_inputs) {
        if (!is_cut(control)) pending.emplace_back(control, false);
      }
    }
    return order;
  }

  Flow flow_of(TensorRef tensor) const {
    if (const auto cut = cuts_.find(tensor); cut != cuts_.end())
      return {.state = State::kLive, .value = cut->second};
    const Outcome& outcome = outcomes_[tensor.node];
    if (tensor.index < std::ssize(outcome.results)) return outcome.results[tensor.index];
    const Node& node = model_->nodes[tensor.node];
    require(outcome.control.state != State::kLive, "node '{}' ({}) has no result {}", node.name,
            node.op, tensor.index);
    return outcome.control;
  }

  /// Narrows `flow` to when `other` exists too.
  static void meet(Flow& flow, const Flow& other) {
    if (flow.state != State::kDead && other.state != State::kLive) flow.state = other.state;
    for (const auto& [predicate, value] : other.conditions) {
      if (flow.conditions.emplace(predicate, value).first->second != value)
        flow.state = State::kDead;
    }
  }

  /// One bool that is true when all conditions hold. It is computed unconditionally.
  std::optional<Expr> guard_of(const Conditions& conditions) {
    imported_.graph.set_origin({});
    std::optional<Expr> guard;
    for (const auto& [id, value] : conditions) {
      const Expr predicate(imported_.graph, id);
      const Expr holds = value ? predicate : apply(Function::Not, {predicate});
      guard = guard ? both(*guard, holds) : holds;
    }
    return guard;
  }

  void enter(const Node& node, const Conditions& conditions) {
    const std::optional<Expr> guard = guard_of(conditions);
    imported_.graph.set_origin({.guard = guard ? guard->id() : kNone, .sources = {node.name}});
  }

  void lower(Int number) {
    const Node& node = model_->nodes[number];
    Outcome& outcome = outcomes_[number];
    try {
      if (node.op == "Placeholder") {
        const Expr input = add_input(*model_, {.node = number}, {}, imported_);
        outcome.results = {outcome.control = {.state = State::kLive, .value = input}};
        return;
      }
      in_context([&] { return text("node '{}' ({})", node.name, node.op); },
                 [&] { outcome = lowered(node); });
    } catch (const Failure& failure) {
      outcome = {.failure = failure};
    }
    if (!outcome.results.empty() && outcome.results[0].state == State::kLive &&
        outcome.results[0].conditions.empty() && !outcome.results[0].value.is_constant()) {
      imported_.computed_tensors.push_back(node.name);
    }
  }

  Outcome lowered(const Node& node) {
    Outcome outcome{.control = {.state = State::kLive}};
    for (const Int control : node.control_inputs) {
      if (!is_cut(control)) meet(outcome.control, outcomes_[control].control);
    }
    std::vector<Flow> inputs;
    for (const TensorRef input : data_inputs(node)) inputs.push_back(flow_of(input));
    if (node.op == "Merge") return merged(node, outcome, inputs);
    if (node.op == "Switch") return switched(node, outcome, inputs);

    for (const Flow& input : inputs) meet(outcome.control, input);
    const OpRow* row = find_op(node.op);
    if (row == nullptr && outcome.control.state == State::kLive)
      outcome.control.state = State::kFailed;
    if (row == nullptr || outcome.control.state != State::kLive) return outcome;
    enter(node, outcome.control.conditions);
    Exprs operands;
    for (const Flow& input : inputs) operands.push_back(input.value);
    NodeContext context(imported_.graph, node, operands);
    for (const Expr result : row->lower(context))
      outcome.results.push_back({State::kLive, outcome.control.conditions, result});
    context.check_all_read();
    return outcome;
  }

  Outcome switched(const Node& node, Outcome outcome, const std::vector<Flow>& inputs) {
    require(inputs.size() == 2, "it must have 2 inputs");
    for (const Flow& input : inputs) meet(outcome.control, input);
    if (inputs[1].state != State::kLive) return outcome;
    require(inputs[1].value.dtype() == DType::Bool && inputs[1].value.count() == 1,
            "its predicate must be one bool");
    enter(node, inputs[1].conditions);
    const Expr predicate = reshape(inputs[1].value, {});
    for (const bool side : {false, true}) {
      Flow& result = outcome.results.emplace_back(outcome.control.state, outcome.control.conditions,
                                                  inputs[0].value);
      if (const std::optional<double> known = predicate.scalar()) {
        if ((*known != 0) != side) result.state = State::kDead;
      } else {
        meet(result, {.state = State::kLive, .conditions = {{predicate.id(), side}}});
      }
    }
    return outcome;
  }

  /// Two branches whose conditions differ in one predicate become a Select on it.
  Outcome merged(const Node& node, Outcome outcome, const std::vector<Flow>& inputs) {
    std::vector<std::array<Flow, 2>> branches;
    for (Int index = 0; index < std::ssize(inputs); ++index) {
      if (inputs[index].state == State::kDead) continue;
      const Expr position =
          constant(imported_.graph, {DType::I32, {}}, std::span<const Int>(&index, 1));
      branches.push_back({inputs[index], {State::kLive, inputs[index].conditions, position}});
      if (inputs[index].state == State::kFailed) meet(outcome.control, {});
    }
    if (branches.empty()) outcome.control.state = State::kDead;
    if (outcome.control.state != State::kLive) return outcome;
    while (branches.size() > 1) {
      const std::array<Flow, 2> last = branches.back();
      branches.pop_back();
      const bool is_joined = std::ranges::any_of(
          branches, [&](auto& other) { return join_branches(node, other, last); });
      require(is_joined, "its inputs are not the two sides of one predicate");
    }
    meet(outcome.control, branches[0][0]);
    for (const Flow& flow : branches[0])
      outcome.results.push_back({outcome.control.state, outcome.control.conditions, flow.value});
    return outcome;
  }

  bool join_branches(const Node& node, std::array<Flow, 2>& kept,
                     const std::array<Flow, 2>& other) {
    for (const auto& [predicate, side] : other[0].conditions) {
      Conditions opposite = other[0].conditions;
      opposite[predicate] = !side;
      if (opposite != kept[0].conditions) continue;
      const Type& first = kept[0].value.type();
      const Type& second = other[0].value.type();
      if (first != second)
        fail("its branches give {} and {}; pin the predicate with --set", to_string(first),
             to_string(second));
      opposite.erase(predicate);
      enter(node, opposite);
      for (std::size_t i = 0; i < kept.size(); ++i) {
        kept[i].conditions = opposite;
        kept[i].value = select({imported_.graph, predicate}, (side ? other : kept)[i].value,
                               (side ? kept : other)[i].value);
      }
      return true;
    }
    return false;
  }

  void report_failures(const std::vector<TensorRef>& outputs) const {
    constexpr std::size_t kNamesPerOp = 5;
    const Ints failed = needed_nodes(
        outputs, [&](Int number) { return outcomes_[number].control.state == State::kFailed; });
    if (failed.empty()) return;
    std::map<std::string, std::vector<std::string>> unsupported;
    for (const Int number : failed) {
      const Node& node = model_->nodes[number];
      if (find_op(node.op) == nullptr) unsupported[node.op].push_back(text("'{}'", node.name));
    }
    if (unsupported.empty()) {
      for (const Int number : failed) {
        if (const std::optional<Failure>& failure = outcomes_[number].failure)
          fail("{}", failure->what());
      }
      fail("node '{}' depends on itself", model_->nodes[failed[0]].name);
    }
    std::string lines;
    for (const auto& [op, names] : unsupported) {
      lines +=
          text("  {}: {}", op, join(std::span(names).first(std::min(names.size(), kNamesPerOp))));
      lines +=
          names.size() > kNamesPerOp ? text(" and {} more\n", names.size() - kNamesPerOp) : "\n";
    }
    fail("the outputs need ops that are not supported:\n{}{}", lines,
         remedy_for(std::views::keys(unsupported) | std::ranges::to<std::vector>()));
  }

  void add_output(TensorRef tensor) {
    const std::string name = model_->name_of(tensor);
    const Flow flow = flow_of(tensor);
    require(flow.state == State::kLive,
            "output '{}' lies in a branch that is never taken; choose another with --output", name);
    if (const std::optional<Expr> guard = guard_of(flow.conditions)) {
      imported_.graph.set_origin({.sources = {model_->nodes[tensor.node].name}});
      add_op(Check{.message = "this output lies in a branch that was not taken"}, {*guard});
    }
    imported_.graph.add_output(name, flow.value.id());
  }

  const Model* model_;
  Imported imported_;
  std::map<TensorRef, Expr> cuts_;
  std::vector<Outcome> outcomes_;
};

}  // namespace

Imported import_graph(const Model& model, const ImportRequest& request) {
  return Importer(model).run(request);
}

}  // namespace tfc::tf
