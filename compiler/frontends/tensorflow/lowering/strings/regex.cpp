// Regular expressions.

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

OpFamily regex_ops() { return {.title = "Regular expressions"}; }

}  // namespace tfc::tf
