#include "compiler/frontends/tensorflow/files/output_names.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/contract/limits.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// The output's results, by the facts in the op's row.
OutputResults known_results_of(const NodeDef& node, std::string_view output) {
  const OpFacts& facts = facts_of(node.op);
  const std::vector<std::string_view> names = words_in(facts.outputs);
  const auto name = std::ranges::find(names, output);
  const Attribute* length = facts.list_length.empty() ? nullptr : node.find(facts.list_length);
  return {.first = name != names.end() ? name - names.begin() : 0,
          .count = length == nullptr      ? 1
                   : length->ints.empty() ? std::ssize(length->types)
                                          : length->ints[0]};
}

Int defined_length_of(const NodeDef& node, const proto::OpDef::ArgDef& output,
                      const proto::OpDef& definition) {
  const bool is_counted = !output.number_attr().empty();
  const std::string& name = is_counted ? output.number_attr() : output.type_list_attr();
  if (name.empty()) return 1;
  if (const Attribute* given = node.find(name))
    return is_counted && !given->ints.empty() ? given->ints[0] : std::ssize(given->types);
  const auto usual = std::ranges::find(definition.attr(), name, &proto::OpDef::AttrDef::name);
  if (usual == definition.attr().end()) return 0;
  return is_counted ? usual->default_value().i() : usual->default_value().list().type_size();
}

std::optional<OutputResults> defined_results_of(const NodeDef& node, std::string_view output,
                                                const proto::OpDef& definition) {
  Int first = 0;
  for (const proto::OpDef::ArgDef& each : definition.output_arg()) {
    const Int count = std::max<Int>(defined_length_of(node, each, definition), 0);
    check_limit(count, kMaxNodes - first, "results");
    if (each.name() == output) return OutputResults{.first = first, .count = count};
    first += count;
  }
  return std::nullopt;
}

}  // namespace

std::optional<OutputResults> results_of_output(const NodeDef& node, std::string_view output,
                                               const proto::OpDef* definition) {
  if (definition != nullptr) return defined_results_of(node, output, *definition);
  // RestoreV2 has one output, and is replaced as the checkpoint is read.
  if (find_op(node.op) != nullptr || node.op == "RestoreV2") return known_results_of(node, output);
  const Attribute* shapes = node.find("_output_shapes");
  if (shapes != nullptr && shapes->shapes.size() == 1) return OutputResults{};
  return std::nullopt;
}

}  // namespace tfc::tf
