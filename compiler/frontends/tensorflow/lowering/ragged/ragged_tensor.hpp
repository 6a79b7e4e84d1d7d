// A ragged tensor, which is flat values and the partitions that divide them into rows.
#pragma once

#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

struct RaggedTensor {
  /// From the outermost in. The entries of each are the rows of the next.
  std::vector<Partition> partitions;
  Expr values;
};

/// The tensor whose row splits are the first `ragged_rank` inputs, and whose values are the next.
RaggedTensor ragged_input(NodeContext& node, Int ragged_rank);
/// Its row splits in the dtype of the node's attribute `Tsplits`, and then its values.
Exprs ragged_results(NodeContext& node, const RaggedTensor& x);

}  // namespace tfc::tf
