#include "compiler/frontends/tensorflow/control/lowerer.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/control/branches.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/contract/limits.hpp"
#include "compiler/frontends/tensorflow/control/branches.hpp"
#include "compiler/frontends/tensorflow/control/loops.hpp"
#include "compiler/frontends/tensorflow/lowering/random.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

Lowerer::Lowerer(const Dependencies& dependencies, const Frames& frames, DatumScope& scope,
                 std::map<TensorRef, Flow> given)
    : dependencies_(&dependencies),
      frames_(&frames),
      scope_(&scope),
      given_(std::move(given)),
      records_(dependencies.model().nodes.size()) {}

void Lowerer::lower(const std::vector<FrameMember>& members) {
  for (const FrameMember member : members) {
    if (member.is_loop) {
      lower_loop(*this, frames_->loops[member.number]);
    } else {
      lower_node(member.number);
    }
  }
}

void Lowerer::lower_node(Int number) {
  const NodeDef& node = model().nodes[number];
  lowered_ += 1 + (std::ssize(node.inputs) + std::ssize(node.control_inputs)) / kEdgesPerNode;
  check_limit(lowered_, kMaxLoweredNodes, "nodes with its loops unrolled");
  Outcome outcome;
  const Flow fault = attempt([&] { return text("node '{}' ({})", node.name, node.op); },
                             [&] { outcome = outcome_of(number); });
  records_[number] = {.outcome = fault.is_live() ? std::move(outcome) : Outcome{.control = fault},
                      .depth = depth_};
}

void Lowerer::inside(DatumScope& body, const std::function<void()>& action) {
  DatumScope* const outer = std::exchange(scope_, &body);
  ++depth_;
  const auto leave = [&](DatumScope* scope) {
    scope_ = scope;
    --depth_;
  };
  const std::unique_ptr<DatumScope, decltype(leave)> on_exit(outer, leave);
  action();
}

void Lowerer::set(Int node, const Flow& flow) {
  records_[node] = {.outcome = Outcome{.control = flow.carrying({}), .results = {flow}},
                    .depth = depth_};
}

Flow Lowerer::seen_here(Flow flow, Int depth) const {
  if (depth == depth_) return flow;
  // A body runs only when its loop does.
  flow.conditions.clear();
  return flow;
}

Flow Lowerer::flow_of(TensorRef tensor) const {
  const Record& record = records_[tensor.node];
  const auto given = given_.find(tensor);
  Flow flow = given != given_.end() ? given->second
              : tensor.index < std::ssize(record.outcome.results)
                  ? seen_here(record.outcome.results[tensor.index], record.depth)
                  : record.outcome.control;
  if (!flow.is_live()) return {.fate = flow.fate, .fault = flow.fault};
  const NodeDef& node = model().nodes[tensor.node];
  require(given != given_.end() || tensor.index < std::ssize(record.outcome.results),
          "node '{}' ({}) has no result {}", node.name, node.op, tensor.index);
  flow.value = scope_->captured(flow.value);
  return flow;
}

std::optional<Expr> Lowerer::unconditional_result(Int node) const {
  const Flows& results = records_[node].outcome.results;
  if (records_[node].depth != 0 || results.empty() || !results[0].is_live() ||
      !results[0].conditions.empty())
    return std::nullopt;
  const auto* tensor = std::get_if<Expr>(&results[0].value);
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

Fault Lowerer::random_fault(Int source, Int reader) const {
  const NodeDef& node = model().nodes[source];
  return Fault(
      Failure(Cause::kInvalid, text("node '{}' ({}) draws random values that the outputs depend on",
                                    node.name, node.op)),
      source, reader);
}

Outcome Lowerer::outcome_of(Int number) {
  const NodeDef& node = model().nodes[number];
  Flow control;
  for (const Int source : dependencies_->control_inputs(number))
    control.meet(seen_here(records_[source].outcome.control, records_[source].depth));
  Flows inputs;
  for (const TensorRef input : dependencies_->data_inputs(number)) inputs.push_back(flow_of(input));
  if (has_role(node, kMerge)) return lower_merge(*scope_, node, control, inputs);
  if (has_role(node, kSwitch)) return lower_switch(*scope_, node, control, inputs);

  // With a seed that is random itself, its values still have bounds.
  if (has_role(node, kBoundedForAnySeed) &&
      std::ranges::any_of(inputs | std::views::drop(1),
                          [](const Flow& seed) { return seed.fate == Fate::kFailed; }))
    inputs.resize(1);

  Data data;
  for (const Flow& input : inputs) {
    control.meet(input);
    data.push_back(input.value);
  }
  Outcome outcome{.control = control};
  if (!control.is_live() || node.stand_ins) return outcome;
  begin_layer(scope_->graph(), node.name, control.conditions);
  for (const Datum& result : results_of(number, std::move(data)))
    outcome.results.push_back(control.carrying(result));
  return outcome;
}

Data Lowerer::results_of(Int number, Data inputs) {
  const NodeDef& node = model().nodes[number];
  require(node.fault.empty(), "{}", node.fault);
  if (has_role(node, kDrawsUnbounded)) throw random_fault(number, number);
  const OpRow* row = row_of(node);
  require(row != nullptr, "this op is not supported");
  require(row->lower || row->lower_data, "it cannot stand here; save the model again");

  // A sum of a TensorArray's flows only waits for their writes.
  const auto* array =
      has_role(node, kSums) && !inputs.empty() ? std::get_if<List>(inputs.data()) : nullptr;
  if (array != nullptr && array->array != kNone) return {inputs[0]};

  for (const Datum& input : row->follows_sizes ? Data() : inputs) {
    for (const Expr tensor : tensors_in(input))
      expect_fixed(tensor.shape(), "the shape of an input");
  }

  const auto noise = std::ranges::find_if(
      inputs, [](const Datum& input) { return std::holds_alternative<Noise>(input); });
  const auto lower = [&](Data operands) {
    NodeContext context(*scope_, model(), number, std::move(operands));
    Data results =
        row->lower ? Data(std::from_range, row->lower(context)) : row->lower_data(context);
    context.check_all_read();
    return results;
  };
  if (noise == inputs.end() || !row->lower) return lower(std::move(inputs));
  const std::optional<Datum> bounded =
      lower_on_bounds(scope_->graph(), node, inputs, noise - inputs.begin(), lower);
  const Noise& drawn = std::get<Noise>(*noise);
  if (bounded && (!drawn.values || std::holds_alternative<Expr>(*bounded))) return {*bounded};
  if (!drawn.values) throw random_fault(drawn.source, number);
  Data exact = lower(inputs);
  return bounded ? Data{with_tensors(*bounded, tensors_in(exact[0]))} : exact;
}

}  // namespace tfc::tf
