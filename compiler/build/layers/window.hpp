// The windows of convolutions and pools, on images that have channels last.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

enum class Padding : std::uint8_t {
  /// What the axis has already, which may be none.
  kGiven,
  /// As much as gives one result for each stride.
  kSame,
};

/// `x`, which must have the shape that `window` makes of `batch` images, with `channels`.
Expr as_result_of(const SymbolicWindow& window, Dim batch, Dim channels, Expr x);

/// Checks that `vector` has one element for each channel of `x`, whose last dimension they are.
Expr per_channel(Expr vector, Expr x);

/// The reduction over all dimensions but the last, which stay with extent 1.
Expr reduce_to_channels(Expr x, Reduction reduction);

/// `axis` with its padding worked out. It checks that the window fits the input.
SymbolicWindowAxis padded_axis(Graph& graph, SymbolicWindowAxis axis, Padding padding);
/// The cells of each window, side by side in the channels, with zeros for padding. Each axis is
/// gathered in turn, the last first.
Expr patches(Expr x, const SymbolicWindow& window);

}  // namespace tfc
