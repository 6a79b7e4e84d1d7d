// Strings.

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

OpFamily string_ops() { return {.title = "Strings"}; }

}  // namespace tfc::tf
