// The nodes for LiteRT's HASHTABLE ops. See subgraph_copy.hpp.

#include "compiler/frontends/tflite/graph/subgraph_copy.hpp"

namespace tfc::tflite {

Int Translation::table(Int id, const ElementType& keys) {
  const auto [found, is_new] = tables.try_emplace(id);
  if (!is_new) return found->second;
  const std::string name = unused_name(text("table {}", id));
  const auto attributes = std::make_shared<tf::Attributes>(
      tf::Attributes{{"key_dtype", {.types = {{std::string(keys.name), keys.dtype}}}}});
  return found->second = builder.add({.name = name, .op = "HashTableV2", .attributes = attributes});
}

SubgraphCopy::Tensors SubgraphCopy::table_results(const Operator& op, Behaviour behaviour,
                                                  const tf::NodeDef& node) {
  const auto add_reader = [&](const char* tensorflow_op, Tensors inputs) {
    return all_->builder.add(all_->unused_name(node.name + "/read"), tensorflow_op,
                             std::move(inputs), after(start_));
  };
  if (behaviour == Behaviour::kFillTable) {
    expect_tensors(op, node, 3, 0);
    add_effect(node.name + "/fill", "LookupTableImportV2", node.inputs);
    return {};
  }
  if (behaviour == Behaviour::kSizeOfTable) {
    expect_tensors(op, node, 1, 1);
    return {add_conversion(node.name + "/vector", add_reader("LookupTableSizeV2", node.inputs),
                           [](Expr size) { return reshape(size, {1}); })};
  }
  expect_tensors(op, node, 3, 1);
  const tf::TensorRef fallback = add_conversion(node.name + "/default", node.inputs[2],
                                                [](Expr one) { return reshape(one, {}); });
  return {add_reader("LookupTableFindV2", {node.inputs[0], node.inputs[1], fallback})};
}

}  // namespace tfc::tflite
