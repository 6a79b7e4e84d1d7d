// Control flow, composites and variables. graph/ turns these into TensorFlow's nodes.

#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {

OpFamily structure_ops() {
  using enum Behaviour;
  using enum Option::Kind;
  const std::vector<Option> loop = {{kInt, "condition"}, {kInt, "body"}};
  std::vector<OpRow> rows = {
      {.name = "IF", .options = {{kInt, "then"}, {kInt, "else"}}, .behaviour = kIf},
      {.name = "STABLEHLO_CASE", .options = {{kInts, "branches"}}, .behaviour = kCase},
      {.name = "WHILE", .options = loop, .behaviour = kWhile},
      {.name = "STABLEHLO_WHILE", .options = loop, .behaviour = kWhile},
      // Its name and its attributes are for those who would replace its decomposition.
      {.name = "STABLEHLO_COMPOSITE",
       .options =
           {kIgnoredOption, {kInt, "callee"}, kIgnoredOption, kIgnoredOption, kIgnoredOption},
       .behaviour = kCall},
      {.name = "CALL_ONCE", .options = {{kInt, "callee"}}, .behaviour = kCallOnce},
      {.name = "VAR_HANDLE",
       .options = {{kString, "container"}, {kString, "shared_name"}},
       .behaviour = kVariable},
      {.name = "READ_VARIABLE", .behaviour = kRead},
      {.name = "ASSIGN_VARIABLE", .behaviour = kAssign},
  };
  return {.title = "Structure", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
