#include "compiler/fusion/bound_step.hpp"

#include <algorithm>

#include "compiler/fusion/common_rounding.hpp"
#include "compiler/fusion/ranged_choices.hpp"

namespace tfc {
namespace {

bool is_onednns(const Choice& choice) { return choice.kernel->is_onednn; }

/// In floats, oneDNN's clamps and softmax make numbers of a NaN, and its GELU a NaN of infinity.
bool onednn_changes_special_values(const SymbolicStep& step) {
  const Operation& first = step.ops[0];
  if (first.op.is_product() && step.tensors[first.outputs[0]].type.dtype == DType::I32)
    return false;
  return std::ranges::any_of(step.ops, [](const Operation& operation) {
    const Op& op = operation.op;
    return op.is(Function::Relu) || op.is(Function::Relu6) || op.is(Function::Gelu) ||
           op.is<Softmax>();
  });
}

/// oneDNN rounds floats otherwise than the generated kernel that takes its step where it is absent.
/// A later quantizer would turn that into other integers.
void leave_floats_to_generated_kernels(const SymbolicStep& step, Vector<Choice>& choices) {
  const auto is_generated = [](const Choice& choice) {
    return choice.is_fast() && !is_onednns(choice);
  };
  if (step.ops[0].op.sums() == Sums::Alike && std::ranges::any_of(choices, is_generated))
    std::erase_if(choices, is_onednns);
}

}  // namespace

BoundStep::BoundStep(const Graph& graph, const NodeIds& nodes)
    : origin{.guard = graph.node(nodes[0]).origin.guard}, body(graph.node(nodes[0]).body) {
  std::map<ValueId, Int> tensor_of;
  const auto add = [&](ValueId id, Role role) {
    const SymbolicType& type = graph.value(id).type;
    step.tensors.push_back({.type = type, .layout = plain_layout(type.shape), .role = role});
    values.push_back(id);
    return tensor_of[id] = std::ssize(values) - 1;
  };
  const auto is_inside = [&](NodeId reader) { return std::ranges::contains(nodes, reader); };
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    origin.add_sources(node.origin.sources);
    Operation operation{.op = node.op};
    for (const ValueId input : node.inputs) {
      const bool is_constant = graph.value(input).constant != nullptr;
      const auto known = tensor_of.find(input);
      operation.inputs.push_back(is_constant || known == tensor_of.end()
                                     ? add(input, is_constant ? Role::kConstant : Role::kInput)
                                     : known->second);
    }
    for (const ValueId output : node.outputs) {
      const NodeIds& readers = graph.value(output).readers;
      const bool stays_inside = !readers.empty() && std::ranges::all_of(readers, is_inside);
      operation.outputs.push_back(add(output, stays_inside ? Role::kInternal : Role::kOutput));
    }
    step.ops.push_back(std::move(operation));
  }
}

double handicap_of(const Kernel& kernel, const CompileOptions& options) {
  // oneDNN is a large library to ship, and a step of its own cannot keep the real-time promise.
  constexpr double kOfOnednn = 2;
  constexpr double kAgainstTheUsersWish = 1000;
  if (options.onednn == OnednnPolicy::kAlways) return kernel.is_onednn ? 1 : kAgainstTheUsersWish;
  return kernel.is_onednn ? kOfOnednn : 1;
}

Vector<Choice> allowed_choices(const SymbolicStep& step, const CompileOptions& options) {
  Vector<Choice> choices =
      choices_at_all_sizes(step, options.target, options.optimizes ? options.kernels : Kernels());
  if (options.precision == Precision::kInt8) leave_floats_to_generated_kernels(step, choices);
  keep_common_rounding(step, options, choices);
  if (options.onednn != OnednnPolicy::kAlways && onednn_changes_special_values(step))
    std::erase_if(choices, is_onednns);
  for (Choice& choice : choices) choice.offer.cost *= handicap_of(*choice.kernel, options);
  std::ranges::stable_sort(choices, {}, [](const Choice& choice) {
    return std::pair(!choice.is_fast(), choice.offer.cost);
  });
  return choices;
}

}  // namespace tfc
