// A loop becomes a Repeat with a body. It is unrolled instead if it runs once, or if it has no
// such body and its condition is known for each iteration.
#include "compiler/import/control/loops.hpp"

#include <algorithm>
#include <ranges>

namespace tfc::tf {
namespace {

/// Whether constants alone show that the body's condition is false after the first iteration.
bool stops_after_once(const Graph& body, const Exprs& operands) {
  Graph scratch = body.new_body();
  std::map<ValueId, ValueId> known;
  const auto learn = [&](ValueId id, const Value& value) {
    if (value.constant && value.type.count() == 1)
      known[id] = scratch.add_constant(value.type, value.constant);
  };
  for (const ValueId id : iota(body.mark().values)) learn(id, body.value(id));
  for (const auto& [input, operand] : std::views::zip(body.inputs(), operands))
    learn(input.value, operand.value());
  for (const NodeId id : body.ordered_nodes()) {
    const tfc::Node& node = body.node(id);
    if (!node.op.is<Elementwise>() || node.op.can_fail(body.value(node.inputs[0]).type.dtype))
      continue;
    Ints inputs;
    for (const ValueId input : node.inputs) {
      if (known.contains(input)) inputs.push_back(known[input]);
    }
    if (inputs.size() == node.inputs.size())
      known[node.outputs[0]] = scratch.add(node.op, inputs)[0];
  }
  const auto condition = known.find(body.outputs()[0].value);
  return condition != known.end() && Expr(scratch, condition->second).scalar() == 0;
}

class LoopLowering {
 public:
  LoopLowering(Lowerer& lowerer, const Loop& loop)
      : lowerer_(&lowerer), outer_(&lowerer.scope()), loop_(&loop) {}

  void run() {
    enter();
    if (entry_.is_live()) entry_.meet(attempted([&] { iterate(); }));
    for (const auto& [exit, variable] : loop_->exits)
      lowerer_->set(exit, entry_.is_live() ? values_[variable] : entry_);
  }

 private:
  enum class Trial : std::uint8_t { kAdded, kRunsOnce, kCarriesMore };

  const Node& named_node() const { return lowerer_->model().nodes[loop_->condition]; }

  Flow attempted(const std::function<void()>& action) const {
    return attempt([&] { return text("loop '{}'", named_node().name); }, action);
  }

  void enter() {
    for (const Int node : loop_->enters) {
      lowerer_->lower_node(node);
      // What has failed matters only if the loop turns out to read it.
      if (!lowerer_->has_failed(node)) entry_.meet(lowerer_->flow_of({.node = node}));
    }
    for (const LoopVariable& variable : loop_->variables) {
      Flow& value = values_.emplace_back(lowerer_->flow_of({.node = variable.enter}));
      value.conditions = entry_.conditions;
      if (variable.is_invariant) continue;
      entry_.meet(value);
      if (value.is_live()) value.value = outer_->dereferenced(value.value);
    }
  }

  void iterate() {
    const Expr goes_on = test(values_);
    if (goes_on.scalar() == 0) return;
    Trial trial = Trial::kCarriesMore;
    const Flow outcome = attempted([&] {
      while (trial == Trial::kCarriesMore) trial = try_as_loop(goes_on);
    });
    if (trial == Trial::kAdded) return;
    // Shapes may change from one iteration to the next, or depend on the counter, if each iteration
    // is lowered on its own.
    Expr condition = goes_on;
    while (condition.scalar().value_or(0) != 0) {
      values_ = step(values_);
      condition = test(values_);
    }
    if (condition.is_constant()) return;
    if (outcome.fault) throw Fault(*outcome.fault);
    fail("its number of iterations cannot be found; pin what it depends on with --set");
  }

  Flow live_flow(Int node) const {
    Flow flow = lowerer_->flow_of({.node = node});
    if (flow.fate == Fate::kFailed) throw Fault(*flow.fault);
    require(
        flow.is_live() && (flow.conditions.empty() ||
                           (&lowerer_->scope() == outer_ && flow.conditions == entry_.conditions)),
        "node '{}' does not get a value in every iteration", lowerer_->model().nodes[node].name);
    flow.value = lowerer_->scope().dereferenced(flow.value);
    return flow;
  }

  void set_variables(const Flows& values) {
    for (const auto& [variable, value] : std::views::zip(loop_->variables, values))
      lowerer_->set(variable.merge, value);
  }

  Expr test(const Flows& values) {
    set_variables(values);
    lowerer_->lower(loop_->test);
    const Flow condition = live_flow(loop_->condition);
    begin_node(lowerer_->scope().graph(), named_node(), condition.conditions);
    return predicate_in(condition);
  }

  /// The variables after one iteration.
  Flows step(Flows values) {
    set_variables(values);
    lowerer_->set(loop_->condition,
                  {.conditions = &lowerer_->scope() == outer_ ? entry_.conditions : Conditions{},
                   .value = constant(lowerer_->scope().graph(), {DType::Bool, {}}, Ints{1})});
    lowerer_->lower(loop_->body);
    for (const auto& [variable, value] : std::views::zip(loop_->variables, values)) {
      if (!value.is_live()) continue;
      // Even a variable that does not change may wait for a node that fails.
      const Flow next = live_flow(variable.next);
      if (!variable.is_invariant) value.value = next.value;
    }
    return values;
  }

  /// The variables that change in a run.
  Ints carried_variables() const {
    Ints carried = iota(std::ssize(values_));
    std::erase_if(carried, [&](Int variable) {
      return loop_->variables[variable].is_invariant || !tensor_in(values_[variable].value);
    });
    return carried;
  }

  /// The test is moved to the end of the body, which so gives the next condition.
  Trial try_as_loop(Expr goes_on) {
    const Ints carried = carried_variables();
    Exprs operands = {goes_on};
    for (const Int variable : carried) operands.push_back(*tensor_in(values_[variable].value));
    for (const std::string& name : assigned_) operands.push_back(outer_->read(name));

    Graph body = outer_->graph().new_body();
    Scope scope(body, *outer_);
    const Flows current = add_inputs(scope, operands, carried);
    Flows next;
    lowerer_->inside(scope, [&] {
      next = step(current);
      body.add_output({}, test(next).id());
    });
    if (learn_what_changes(scope, next)) return Trial::kCarriesMore;

    for (const Int variable : carried) body.add_output({}, tensor_in(next[variable].value)->id());
    for (const std::string& name : assigned_) body.add_output({}, scope.read(name).id());
    operands.append_range(scope.captures());
    body.remove_unread({});
    if (goes_on.is_constant() && stops_after_once(body, operands)) return Trial::kRunsOnce;
    add_loop(std::move(body), operands, carried);
    return Trial::kAdded;
  }

  /// Returns the variables as the body sees them.
  Flows add_inputs(Scope& scope, const Exprs& operands, const Ints& carried) const {
    Exprs inputs;
    for (const Expr operand : operands)
      inputs.emplace_back(scope.graph(), scope.graph().add_input({}, operand.type()));
    Flows current = values_;
    auto input = inputs.begin() + 1;
    for (const Int variable : carried)
      current[variable].value = with_tensor(current[variable].value, *input++);
    for (const std::string& name : assigned_) scope.carry(name, *input++);
    for (Flow& flow : current) {
      flow.conditions.clear();
      if (flow.is_live()) flow.value = scope.captured(flow.value);
    }
    return current;
  }

  /// Only the body shows which variables it assigns, and the shape of what it puts in a list.
  /// Returns whether it has shown any that the loop did not carry.
  bool learn_what_changes(const Scope& scope, Flows& next) {
    const std::size_t carried_before = assigned_.size() + carried_variables().size();
    assigned_.insert_range(scope.assigned());
    for (const auto& [variable, first, then] : std::views::zip(loop_->variables, values_, next)) {
      if (variable.is_invariant) continue;
      first.value = filled_like(first.value, then.value, outer_->graph());
      then.value = filled_like(then.value, first.value, scope.graph());
      if (are_alike(first.value, then.value)) continue;
      fail(
          "'{}' changes from {} to {}, which needs a number of iterations that is known at compile "
          "time; pin what that depends on with --set",
          lowerer_->model().nodes[variable.merge].name, describe(first.value),
          describe(then.value));
    }
    return assigned_.size() + carried_variables().size() > carried_before;
  }

  void add_loop(Graph body, const Exprs& operands, const Ints& carried) {
    Graph& graph = outer_->graph();
    Ints ids;
    for (const Expr operand : operands) ids.push_back(operand.id());
    begin_node(graph, named_node(), entry_.conditions);
    const Ints results = graph.add_loop(std::move(body), ids);
    auto result = results.begin() + 1;
    for (const Int variable : carried)
      values_[variable].value = with_tensor(values_[variable].value, {graph, *result++});
    for (const std::string& name : assigned_) outer_->assign(name, {graph, *result++});
  }

  Lowerer* lowerer_;
  Scope* outer_;
  const Loop* loop_;
  /// Whether and when the loop runs.
  Flow entry_;
  /// Of the loop's variables, in the outer scope.
  Flows values_;
  /// The model's variables that it assigns.
  std::set<std::string> assigned_;
};

}  // namespace

void lower_loop(Lowerer& lowerer, const Loop& loop) { LoopLowering(lowerer, loop).run(); }

}  // namespace tfc::tf
