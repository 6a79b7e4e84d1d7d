// Unicode.

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

OpFamily unicode_ops() { return {.title = "Unicode"}; }

}  // namespace tfc::tf
