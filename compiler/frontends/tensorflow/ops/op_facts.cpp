#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

#include <ranges>

#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "compiler/frontends/tensorflow/ops/unsupported_ops.hpp"

namespace tfc::tf {

const OpFacts& facts_of(std::string_view op) {
  const OpRow* row = find_op(op);
  return row != nullptr ? row->facts : facts_of_unsupported(op);
}

const OpFacts& facts_of(const NodeDef& node) {
  return node.row ? node.row->facts : facts_of(node.op);
}

std::vector<std::string_view> words_in(std::string_view list) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(list, ' ')) words.emplace_back(word);
  return words;
}

std::string variable_name(const NodeDef& node) {
  // TensorFlow gives this name to each variable that is to be shared with no other.
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  if (!has_role(node, kVariable | kTable)) return {};
  const std::string shared = node.string("shared_name");
  const std::string container = node.string("container");
  return std::string(has_role(node, kTable) ? "table " : "") +
         (container.empty() ? "" : container + "/") +
         (shared.empty() || shared == kAnonymous ? node.name : shared);
}

}  // namespace tfc::tf
