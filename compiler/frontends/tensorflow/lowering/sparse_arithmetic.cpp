// Sparse arithmetic.

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

OpFamily sparse_arithmetic_ops() { return {.title = "Sparse arithmetic"}; }

}  // namespace tfc::tf
