// A loop becomes a Repeat with a body. While its condition is known, it is unrolled instead if it
// runs once, or if the body's sizes would change from one iteration to the next.
#include "compiler/frontends/tensorflow/control/loops.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/control/carrier.hpp"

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
    const Node& node = body.node(id);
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
  LoopLowering(Lowerer& lowerer, const LoopFrame& loop)
      : lowerer_(&lowerer), outer_(&lowerer.scope()), loop_(&loop) {}

  void run() {
    enter();
    if (entry_.is_live()) entry_.meet(attempted([&] { iterate(); }));
    for (const auto& [exit, variable] : loop_->exits)
      lowerer_->set(exit, entry_.is_live() ? values_[variable] : entry_);
  }

 private:
  enum class Trial : std::uint8_t { kAdded, kRunsOnce, kCarriesMore };

  const NodeDef& named_node() const { return lowerer_->model().nodes[loop_->condition]; }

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
    Expr goes_on = test(values_);
    if (goes_on.scalar() == 0) return;
    if (goes_on.is_constant()) {
      bool is_added = false;
      if (!outer_->is_loading()) attempted([&] { is_added = add_as_loop(goes_on, false); });
      if (is_added) return;
      while (goes_on.scalar().value_or(0) != 0) {
        values_ = step(values_);
        goes_on = test(values_);
      }
      if (goes_on.is_constant()) return;
    }
    counters_ = Counters::of(*lowerer_, *loop_, values_);
    add_as_loop(goes_on, outer_->takes_any_size());
  }

  /// False if it runs once.
  bool add_as_loop(Expr goes_on, bool takes_any_size) {
    carriers_.clear();
    Trial trial = Trial::kCarriesMore;
    while (trial == Trial::kCarriesMore) trial = try_as_loop(goes_on, takes_any_size);
    return trial == Trial::kAdded;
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
      return loop_->variables[variable].is_invariant || tensors_in(values_[variable].value).empty();
    });
    return carried;
  }

  /// What the loop carries for these values of its variables.
  Exprs packed(const Flows& values) {
    Exprs carried;
    for (const Int variable : carried_variables()) {
      for (const auto [part, tensor] : std::views::enumerate(tensors_in(values[variable].value)))
        carried.append_range(carriers_[{variable, part}].packed(tensor));
    }
    return carried;
  }

  /// Gives `values` what `carried` begins with, and returns the rest: the assigned variables.
  std::span<const Expr> unpack(Scope& scope, std::span<const Expr> carried, Flows& values,
                               const std::map<Int, ValueRange>& ranges) {
    for (const Int variable : carried_variables()) {
      Exprs tensors = tensors_in(values[variable].value);
      for (const auto [part, tensor] : std::views::enumerate(tensors))
        tensor = carriers_[{variable, part}].unpacked(scope, carried);
      if (ranges.contains(variable)) scope.give_range(tensors[0], ranges.at(variable));
      values[variable].value = with_tensors(values[variable].value, tensors);
    }
    return carried;
  }

  /// The test is moved to the end of the body, which so gives the next condition.
  Trial try_as_loop(Expr goes_on, bool takes_any_size) {
    begin_node(outer_->graph(), named_node(), entry_.conditions);
    Exprs operands = {goes_on};
    operands.append_range(packed(values_));
    for (const std::string& name : assigned_) operands.push_back(outer_->read(name));

    Graph body = outer_->graph().new_body();
    Scope scope(body, *outer_, takes_any_size);
    const Flows current = add_inputs(scope, operands);
    Flows next;
    lowerer_->inside(scope, [&] {
      next = step(current);
      body.add_output({}, test(next).id());
    });
    if (learn_what_changes(scope, current, next)) return Trial::kCarriesMore;

    for (const Expr carried : packed(next)) body.add_output({}, carried.id());
    for (const std::string& name : assigned_) body.add_output({}, scope.read(name).id());
    operands.append_range(scope.captures());
    body.remove_unread({});
    if (goes_on.is_constant() && stops_after_once(body, operands)) return Trial::kRunsOnce;
    add_loop(std::move(body), operands);
    return Trial::kAdded;
  }

  /// Returns the variables as the body sees them.
  Flows add_inputs(Scope& scope, const Exprs& operands) {
    Exprs inputs;
    for (const Expr operand : operands)
      inputs.emplace_back(scope.graph(), scope.graph().add_input({}, operand.type()));
    begin_node(scope.graph(), named_node(), {});
    Flows current = values_;
    const auto variables = unpack(scope, std::span(inputs).subspan(1), current, counters_.within);
    for (const auto& [name, value] : std::views::zip(assigned_, variables))
      scope.carry(name, value);
    for (Flow& flow : current) {
      flow.conditions.clear();
      if (flow.is_live()) flow.value = scope.captured(flow.value);
    }
    return current;
  }

  /// A list's items from the body, as far as the scope around it knows their sizes.
  static Datum seen_from_outside(Datum datum, const Scope& body) {
    auto* list = std::get_if<List>(&datum);
    if (list == nullptr || !list->items) return datum;
    for (const auto [dim, extent] : std::views::enumerate(list->item.value())) {
      if (!is_tag(extent) || !body.owns(extent)) continue;
      extent = 0;
      list->ragged_dims.insert(dim);
    }
    return datum;
  }

  /// Only the body shows which variables it assigns, the shape of what it puts in a list, and
  /// which extents change. Returns whether it has shown anything that the loop did not carry.
  bool learn_what_changes(const Scope& scope, const Flows& current, Flows& next) {
    bool has_learnt = !std::ranges::includes(assigned_, scope.assigned());
    assigned_.insert_range(scope.assigned());
    begin_node(outer_->graph(), named_node(), entry_.conditions);
    for (const auto& [number, variable] : std::views::enumerate(loop_->variables)) {
      if (variable.is_invariant) continue;
      Datum& first = values_[number].value;
      Datum& then = next[number].value;
      const Datum before = first;
      first = filled_like(first, seen_from_outside(then, scope), outer_->graph());
      then = filled_like(then, current[number].value, scope.graph());
      const auto* list = std::get_if<List>(&first);
      if (!are_alike(before, first) ||
          (list != nullptr && list->ragged_dims != std::get<List>(before).ragged_dims)) {
        has_learnt = true;
        continue;
      }
      const auto shapes_of = [](const Datum& datum) {
        return tensors_in(datum) | std::views::transform(&Expr::shape) |
               std::ranges::to<std::vector>();
      };
      if (!are_alike(first, then) ||
          (!scope.takes_any_size() && shapes_of(first) != shapes_of(then))) {
        fail(
            "'{}' changes from {} to {}, which needs a number of iterations that is known at "
            "compile time; pin what that depends on with --set",
            lowerer_->model().nodes[variable.merge].name, describe(first), describe(then));
      }
      for (Int part = 0; const auto& [outside, start, end] : std::views::zip(
                             shapes_of(first), shapes_of(current[number].value), shapes_of(then))) {
        has_learnt |= carriers_[{number, part++}].learn({outside, start, end}, counters_, scope,
                                                        named_node().name);
      }
    }
    return has_learnt;
  }

  void add_loop(Graph body, const Exprs& operands) {
    Graph& graph = outer_->graph();
    Ints ids;
    for (const Expr operand : operands) ids.push_back(operand.id());
    begin_node(graph, named_node(), entry_.conditions);
    Exprs results;
    for (const ValueId id : graph.add_loop(std::move(body), ids)) results.emplace_back(graph, id);
    const auto variables = unpack(*outer_, std::span(results).subspan(1), values_, counters_.after);
    for (const auto& [name, value] : std::views::zip(assigned_, variables))
      outer_->assign(name, value);
  }

  Lowerer* lowerer_;
  Scope* outer_;
  const LoopFrame* loop_;
  /// Whether and when the loop runs.
  Flow entry_;
  /// Of the loop's variables, in the outer scope.
  Flows values_;
  /// The model's variables that it assigns.
  std::set<std::string> assigned_;
  Counters counters_;
  /// By a variable's number, and the place of one of its tensors.
  std::map<std::pair<Int, Int>, Carrier> carriers_;
};

}  // namespace

void lower_loop(Lowerer& lowerer, const LoopFrame& loop) { LoopLowering(lowerer, loop).run(); }

}  // namespace tfc::tf
