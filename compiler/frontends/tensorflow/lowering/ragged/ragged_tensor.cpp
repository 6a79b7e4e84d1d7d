#include "compiler/frontends/tensorflow/lowering/ragged/ragged_tensor.hpp"

#include "compiler/build/ragged/partitions.hpp"

namespace tfc::tf {

RaggedTensor ragged_input(NodeContext& node, Int ragged_rank) {
  RaggedTensor x{.values = node.input(ragged_rank)};
  require(x.values.rank() > 0, "its values must not be a scalar");
  x.partitions.resize(ragged_rank);
  Dim entries = x.values.shape()[0];
  for (Int level = ragged_rank - 1; level >= 0; --level) {
    x.partitions[level] = checked_partition(node.scope(), node.indices(level), entries);
    entries = x.partitions[level].rows();
  }
  return x;
}

Exprs ragged_results(NodeContext& node, const RaggedTensor& x) {
  const DType dtype = node.dtype("Tsplits", DType::I64);
  Exprs results;
  for (const Partition& partition : x.partitions)
    results.push_back(cast(row_splits(node.scope(), partition), dtype));
  results.push_back(x.values);
  return results;
}

}  // namespace tfc::tf
