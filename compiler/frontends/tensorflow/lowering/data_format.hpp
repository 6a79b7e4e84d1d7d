// TensorFlow's data formats and window attributes. The core ops have channels last.
#pragma once

#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

class DataFormat {
 public:
  /// Reads the node's `data_format`, for tensors of rank `rank`.
  DataFormat(NodeContext& node, Int rank);

  Int rank() const { return std::ssize(order_); }
  /// From the node's format to channels last, and back.
  Expr in(Expr x) const;
  Dims in(const Dims& per_dimension) const;
  Expr out(Expr x) const { return transpose(x, inverse_permutation(order_)); }

  /// A list attribute with a value for each dimension, channels last; `otherwise` in all if absent.
  Ints list(NodeContext& node, std::string_view name, std::optional<Int> otherwise = {}) const;

  /// The window on an image of `shape`, with the node's padding. All lists have channels last.
  SymbolicWindow window(NodeContext& node, const Dims& shape, const Ints& sizes,
                        const Ints& strides, const Ints& dilations) const;

 private:
  Ints order_;
};

/// The paddings in input `index`.
Pad padding_at(NodeContext& node, Int index, Int rank);
/// The same with the `mode` of the ops that mirror.
Pad mirrored_padding_at(NodeContext& node, Int index, Int rank);

}  // namespace tfc::tf
