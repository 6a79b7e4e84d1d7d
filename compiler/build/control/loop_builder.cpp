#include "compiler/build/control/loop_builder.hpp"

#include <map>
#include <ranges>

namespace tfc {
namespace {

/// Whether constants alone show that the body's condition is false after the first iteration.
bool stops_after_once(const Graph& body, const Exprs& operands) {
  Graph scratch = body.new_body();
  std::map<ValueId, ValueId> known;
  const auto learn = [&](ValueId id, const Value& value) {
    if (value.constant && value.type.count().is(1))
      known[id] = scratch.add_constant(value.type.fixed(), value.constant);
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

}  // namespace

LoopBuilder::LoopBuilder(Scope& outer, Expr goes_on, const Exprs& first,
                         std::set<std::string> variables)
    : outer_(&outer),
      variables_(std::move(variables)),
      operands_{goes_on},
      carried_count_(std::ssize(first)),
      body_(outer.graph().new_body()) {
  operands_.append_range(first);
  for (const std::string& name : variables_) operands_.push_back(outer.variables().read(name));
}

Exprs LoopBuilder::begin(Scope& scope) {
  Exprs inputs;
  for (const Expr operand : operands_)
    inputs.emplace_back(body_, body_.add_input({}, operand.type()));
  for (Int place = 1 + carried_count_; const std::string& name : variables_)
    scope.variables().carry(name, inputs[place++]);
  return {inputs.begin() + 1, inputs.begin() + 1 + carried_count_};
}

void LoopBuilder::end(Scope& scope, Expr goes_on, const Exprs& next) {
  body_.add_output({}, goes_on.id());
  for (const Expr carried : next) body_.add_output({}, carried.id());
  for (const std::string& name : variables_)
    body_.add_output({}, scope.variables().read(name).id());
  operands_.append_range(scope.captures().operands());
  body_.remove_unread({});
}

bool LoopBuilder::runs_once() const {
  return operands_[0].is_constant() && stops_after_once(body_, operands_);
}

void LoopBuilder::add(const std::function<void(const Exprs&)>& take) {
  Graph& graph = outer_->graph();
  Ints ids;
  for (const Expr operand : operands_) ids.push_back(operand.id());
  Exprs results;
  for (const ValueId id : graph.add_loop(std::move(body_), ids)) results.emplace_back(graph, id);
  take({results.begin() + 1, results.begin() + 1 + carried_count_});
  for (Int place = 1 + carried_count_; const std::string& name : variables_)
    outer_->variables().assign(name, results[place++]);
}

}  // namespace tfc
