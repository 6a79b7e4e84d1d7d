// CTC.

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

OpFamily ctc_ops() { return {.title = "CTC"}; }

}  // namespace tfc::tf
