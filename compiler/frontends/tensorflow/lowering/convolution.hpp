// A convolution by a node's attributes, which the quantized convolutions share.
#pragma once

#include "compiler/build/layers/convolution.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"

namespace tfc::tf {

/// With the node's strides, dilations and padding. The image and the result have channels last.
Expr convolve_as_node(NodeContext& node, const DataFormat& format, Expr image, Expr filter,
                      Grouping grouping = Grouping::kByDepth, Sums sums = Sums::Alike);

}  // namespace tfc::tf
