#include "compiler/frontends/tensorflow/entry/cut_advice.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/analysis/declarations.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// Quoted for a shell, if it has any character that one would interpret.
std::string shell_word(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./:,@%").contains(static_cast<char>(letter));
  };
  if (std::ranges::all_of(name, is_plain)) return name;
  std::string quoted = "'";
  for (const char letter : name)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

/// What the model computes for the foreign nodes.
std::set<TensorRef> operands_of(const Lowerer& lowerer, const Dependencies& dependencies,
                                const std::set<Int>& foreign) {
  std::set<TensorRef> operands;
  for (const Int number : foreign) {
    for (const TensorRef input : dependencies.data_inputs(number)) {
      const TensorRef source = lowerer.model().source_of(input);
      const std::optional<Expr> first = lowerer.unconditional_result(source.node);
      if (first && first->producer() != nullptr) operands.insert(source);
    }
  }
  return operands;
}

/// Empty if every output needs a foreign node.
std::string advice_on_other_outputs(const Dependencies& dependencies, const std::set<Int>& foreign,
                                    const std::vector<Port>& outputs) {
  std::vector<std::string> flags;
  for (const Port& port : outputs) {
    const std::vector<TensorRef> alone = {dependencies.model().resolved(port.tensor)};
    if (std::ranges::none_of(dependencies.narrowed_to(alone).needed(alone),
                             [&](Int number) { return foreign.contains(number); }))
      flags.push_back("--output " + shell_word(port.name));
  }
  return flags.empty() ? ""
                       : "\nThe outputs that do not need them compile with " + join(flags, " ");
}

}  // namespace

bool is_foreign(const NodeDef& node) {
  if (node.stand_ins || facts_of(node).data_inputs) return false;
  if (row_of(node) == nullptr) return node.fault.empty();
  const auto is_unsupported = [](const DataType& type) {
    return !type.dtype && type.name != "DT_RESOURCE" && type.name != "DT_VARIANT";
  };
  return node.attributes &&
         std::ranges::any_of(std::views::values(*node.attributes), [&](const Attribute& attribute) {
           return std::ranges::any_of(attribute.types, is_unsupported);
         });
}

std::set<Int> foreign_among(const Dependencies& dependencies, const Ints& failed) {
  std::set<Int> foreign;
  for (const Int number : failed) {
    const NodeDef& node = dependencies.model().nodes[number];
    const std::span inputs = dependencies.data_inputs(number);
    const auto makes_it_foreign = [&](TensorRef input) {
      if (!foreign.contains(input.node)) return false;
      if (node.op == "Identity") return true;
      const std::optional<DataType> type = declared_dtype(dependencies.model(), input);
      return type && !type->dtype;
    };
    if (is_foreign(node) || std::ranges::any_of(inputs, makes_it_foreign)) foreign.insert(number);
  }
  return foreign;
}

bool is_enclosed(const Dependencies& dependencies, TensorRef tensor) {
  const std::vector<NodeDef>& nodes = dependencies.model().nodes;
  // A loop's body lies behind an Enter and a Switch, and a branch behind a Switch.
  std::map<Int, Int> depths;
  for (const Int number : dependencies.needed({tensor})) {
    const NodeDef& node = nodes[number];
    Int depth = 0;
    bool leads_back = false;
    for (const Int source : dependencies.sources(number)) {
      leads_back |= dependencies.leads_back(source, number);
      if (!dependencies.leads_back(source, number)) depth = std::max(depth, depths[source]);
    }
    depths[number] = depth + (has_role(node, kEnter | kSwitch)        ? 1
                              : has_role(node, kExit)                 ? -2
                              : has_role(node, kMerge) && !leads_back ? -1
                                                                      : 0);
  }
  return depths[tensor.node] > 0;
}

std::string input_flag(const Model& model, TensorRef tensor) {
  const PartialShape shape = declared_shape(model, tensor);
  return text("--input {}={}{}", shell_word(model.name_of(tensor)),
              shape && !std::ranges::contains(*shape, -1) ? to_string(*shape) : "SHAPE",
              declared_dtype(model, tensor) ? "" : ":DTYPE");
}

std::string cut_advice(const Lowerer& lowerer, const Dependencies& dependencies, const Ints& failed,
                       const Ports& ports) {
  const Model& model = lowerer.model();
  const std::set<Int> foreign = foreign_among(dependencies, failed);
  const auto is_native = [&](Int number) { return !foreign.contains(number); };
  std::vector<TensorRef> kept;
  std::vector<std::string> kept_flags;
  for (const Port& port : ports.outputs) {
    if (!is_native(model.resolved(port.tensor).node)) continue;
    kept.push_back(model.resolved(port.tensor));
    kept_flags.push_back("--output " + shell_word(port.name));
  }

  std::set<TensorRef> results;
  const std::set<Int> reached(std::from_range, failed);
  for (const Int number : dependencies.narrowed_to(kept).needed(
           kept, [&](Int each) { return is_native(each) && reached.contains(each); })) {
    for (const TensorRef input : dependencies.data_inputs(number)) {
      if (!is_native(input.node)) results.insert(model.source_of(input));
    }
  }
  std::vector<std::string> after;
  for (const TensorRef result : results) {
    if (is_enclosed(dependencies, result))
      return text("They lie in a loop or a branch, where a model cannot be cut. {}{}",
                  model.format.remedy,
                  advice_on_other_outputs(dependencies, foreign, ports.outputs));
    after.push_back(input_flag(model, result));
  }
  const Dependencies rest = Dependencies(model, results).narrowed_to(kept);
  const Ints still_needed = rest.needed(kept, [&](Int each) { return reached.contains(each); });
  if (std::ranges::any_of(still_needed, [&](Int each) { return is_foreign(model.nodes[each]); }))
    return text("The outputs wait for their effects, so no cut leaves them out. {}",
                model.format.remedy);

  std::vector<std::string> before;
  for (const TensorRef operand : operands_of(lowerer, dependencies, foreign)) {
    const auto feature = ports.feature_names.find(operand);
    before.push_back("--output " + shell_word(feature != ports.feature_names.end()
                                                  ? feature->second
                                                  : model.name_of(operand)));
  }
  if (kept.size() < ports.outputs.size()) (after.empty() ? before : after).append_range(kept_flags);
  if (before.empty() && after.empty())
    return text("They are all that the model does. {}", model.format.remedy);
  std::string advice = "Do their work in your program, and compile the rest:";
  if (!before.empty()) advice += "\n  what comes before them with " + join(before, " ");
  if (!after.empty()) advice += "\n  what comes after them with " + join(after, " ");
  if (model.format.always_gives_remedy) advice += text("\n{}", model.format.remedy);
  return advice;
}

}  // namespace tfc::tf
