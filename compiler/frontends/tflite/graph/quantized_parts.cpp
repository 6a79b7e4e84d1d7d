#include "compiler/frontends/tflite/graph/quantized_parts.hpp"

#include <algorithm>

#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

bool holds_codes(const Tensor& tensor) {
  return tensor.quantization && size_of(tensor.type.dtype.value()) == 1;
}

/// A product of floats with integer weights.
bool is_hybrid(const Subgraph& subgraph, const Operator& op) {
  const OpRow* row = find_row(op);
  if (row == nullptr || op.outputs.empty() || subgraph.tensors[op.outputs[0]].quantization ||
      (row->behaviour != Behaviour::kProduct && row->behaviour != Behaviour::kRecurrent))
    return false;
  return std::ranges::any_of(op.inputs, [&](Int input) {
    return input != kAbsent && holds_codes(subgraph.tensors[input]);
  });
}

}  // namespace

QuantizedParts quantized_parts_of(const File& file) {
  QuantizedParts parts;
  for (const Subgraph& subgraph : file.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      const bool moves_weights = std::ranges::all_of(op.inputs, [&](Int input) {
        return input == kAbsent || !subgraph.tensors[input].data.empty();
      });
      for (const Int output : op.outputs)
        parts.activations |= !moves_weights && holds_codes(subgraph.tensors[output]);
      parts.rows |= is_hybrid(subgraph, op);
    }
    for (const Tensor& tensor : subgraph.tensors)
      parts.weights |= holds_codes(tensor) && !tensor.data.empty();
  }
  return parts;
}

bool has_weights_in_blocks(const File& file) {
  const auto is_in_blocks = [](const Tensor& tensor) {
    return tensor.quantization && tensor.quantization->block > 0 &&
           tensor.quantization->block < tensor.shape.back();
  };
  return std::ranges::any_of(file.subgraphs, [&](const Subgraph& subgraph) {
    return std::ranges::any_of(subgraph.tensors, is_in_blocks);
  });
}

}  // namespace tfc::tflite
