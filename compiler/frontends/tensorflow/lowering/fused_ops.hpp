// What the fused ops of optimized graphs do after their convolution or product.
#pragma once

#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

/// The attributes that restate the arguments. Builds of TensorFlow differ in which an op has.
inline constexpr std::string_view kFusedAttributes = "TArgs num_args num_host_args";

/// Applies the node's `fused_ops` in order to `x`, which has channels last. Their arguments are the
/// inputs after the first two; `to_channels_last` converts those that are whole tensors.
Expr apply_fused_ops(NodeContext& node, Expr x,
                     const std::function<Expr(Expr)>& to_channels_last = std::identity());

}  // namespace tfc::tf
