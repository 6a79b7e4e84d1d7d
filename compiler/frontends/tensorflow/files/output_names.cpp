#include "compiler/frontends/tensorflow/files/output_names.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/contract/limits.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// The length of a list of results, which `attribute` is or has a dtype for each item of.
Int length_by(const NodeDef& node, std::string_view attribute) {
  const Attribute* length = node.find(attribute);
  if (length == nullptr) return 0;
  return std::clamp<Int>(length->ints.empty() ? std::ssize(length->types) : length->ints[0], 0,
                         kMaxNodes);
}

/// The output's results, by the facts in the op's row.
OutputResults known_results_of(const NodeDef& node, std::string_view output) {
  const OpFacts& facts = facts_of(node.op);
  Int first = 0;
  for (const std::string_view word : words_in(facts.outputs)) {
    const std::size_t colon = word.find(':');
    const Int count = colon == std::string_view::npos ? 1 : length_by(node, word.substr(colon + 1));
    if (word.substr(0, colon) == output) return {.first = first, .count = count};
    first += count;
  }
  const bool is_list = !facts.list_length.empty() && node.find(facts.list_length) != nullptr;
  return {.count = is_list ? length_by(node, facts.list_length) : 1};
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
