// Ragged tensors in loops.

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

OpFamily ragged_variant_ops() { return {.title = "Ragged tensors in loops"}; }

}  // namespace tfc::tf
