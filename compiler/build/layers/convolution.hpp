// Convolutions, plain, grouped or depthwise, of images that have channels last.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

enum class Grouping : std::uint8_t {
  /// The filter is [taps..., inputs of a group, outputs]. The image's channels tell the groups.
  kByDepth,
  /// The filter is [taps..., channels, multiplier].
  kDepthwise,
};

/// The shape of a `stored` filter as the core op takes it: [taps..., inputs, groups, outputs].
Dims grouped_filter(const Dims& stored, Dim channels, Grouping grouping);
/// `grouped` is what `grouped_filter` makes of the filter's shape.
Expr convolve(Expr image, Expr filter, const Dims& grouped, SymbolicWindow window,
              Sums sums = Sums::Alike);

}  // namespace tfc
