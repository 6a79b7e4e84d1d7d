// Sets.

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

OpFamily set_ops() { return {.title = "Sets"}; }

}  // namespace tfc::tf
